"""From a response's bytes to its links, text, fields and hashes, and the processes that do this work.

`page.read_page` is the way in for a page, `sitemaps` for a sitemap, and `downloaded` for a file.
"""
