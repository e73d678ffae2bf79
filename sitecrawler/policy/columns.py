"""The columns of a feed."""

COLUMNS = (
    *("url", "outcome", "status", "depth", "referrer", "title", "content_type", "text_file", "rendered"),
    *("redirect_to", "duplicate_of", "error", "fetched_at"),
)
