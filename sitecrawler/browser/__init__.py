"""Finding, driving and replacing the browser."""
