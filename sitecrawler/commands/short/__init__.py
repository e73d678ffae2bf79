"""`sitecrawler URL [options]`, which is rewritten as `scrapy crawl site`. Only running it imports Scrapy."""
