"""The item pipelines that write the job folder: text files during the crawl, and URL lists at its end."""
