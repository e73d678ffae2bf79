"""A whole-site crawler that survives any stop."""

__version__ = "0.1.0"
