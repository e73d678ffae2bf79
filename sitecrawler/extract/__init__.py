"""Bytes in, values out: links, text, fields and sitemaps."""
