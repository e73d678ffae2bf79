"""Logging in: through a site's form with a password, or by hand in a visible browser."""
