"""Decisions as plain functions and values. Nothing here does I/O or imports Scrapy."""
