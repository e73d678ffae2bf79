"""How much of a document is read. A small file can unpack to gigabytes."""

MOST_CHARACTERS = 30_000_000
MOST_UNPACKED_BYTES = 100_000_000  # of the parts that hold text; pictures and films are not opened
MOST_TAGS = 4_000_000  # with their attributes; each takes over 100 bytes when parsed
MOST_CELLS = 20_000_000  # the empty ones between values count too


class NoTextError(Exception):
    """The file gives no text. The message says why, and is stored in its row."""
