"""What to fetch next, and when a request is finished."""
