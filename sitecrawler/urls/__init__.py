"""URLs, scope, robots.txt, statuses and file names, as plain functions. Nothing here does I/O or imports Scrapy."""
