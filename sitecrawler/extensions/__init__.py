"""Scrapy components for feeds, the progress line and the log, and the export of a job without a crawl."""
