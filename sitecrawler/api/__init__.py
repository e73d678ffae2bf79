"""The Python interface: `sitecrawler.crawl` and `sitecrawler.open_job`."""
