"""The spider of the `survey` command, which looks at a site before a crawl.

Scrapy imports every module here before each crawl, so the libraries that only a survey needs are imported on use.
"""
