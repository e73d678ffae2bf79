"""What a page says that is its own, and the judgements that rest on it. Nothing here does I/O or reads a clock."""
