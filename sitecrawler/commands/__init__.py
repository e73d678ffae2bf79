"""Scrapy's commands, one a module. The modules that start with `_` hold the short command and what the commands share.

Scrapy imports every module here at each start, so each imports the crawl's own modules only when it runs.
"""
