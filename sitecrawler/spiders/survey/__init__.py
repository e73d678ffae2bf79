"""Looking at a site before a crawl."""
