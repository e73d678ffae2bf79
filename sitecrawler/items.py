"""The item that each URL gives."""

from typing import Any


class PageItem(dict[str, Any]):
    """What became of one URL: the columns in docs/reference.md, then the fields, then `text`.

    A pipeline may change, add or remove values, or drop the item; the feeds follow. In a pipeline each
    field is the list of its matches, and `duplicate_of` is not yet known.
    """
