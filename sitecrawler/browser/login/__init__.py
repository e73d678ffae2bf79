"""Logging in with a browser: by script, or by hand."""
