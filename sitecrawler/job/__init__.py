"""A crawl's stored state, in SQLite or on a server. `writer` serves the crawl, and `reader` all that reads a job."""
