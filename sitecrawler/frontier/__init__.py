"""Scrapy's scheduler, dupefilter and fingerprinter interfaces, in front of the job."""
