"""What a URL says of its place in a list that has several pages."""

import re

_PAGE_NUMBER = re.compile(
    r"(?:[?&;](?:\w*page\w*|p|pg|pn|start|offset|from|skip|_?next)=|[/_-](?:page|pg|p)[/_-]?"
    r"|(?<=index)[_-]?|(?<=list)[_-])(\d{1,15})(?![^/&;.#])",
    re.I,
)
_EMPTY_PARAMETER = re.compile(r"[?&][^=&]*=(?![^&])")


def place_in_list(url: str) -> tuple[str, int]:
    """Return what the pages of one list have in common, and this page's number. A first page often has none."""
    url = _EMPTY_PARAMETER.sub("", url)
    *_, last = None, *_PAGE_NUMBER.finditer(url)
    rest = url[: last.start()] + url[last.end() :] if last else url
    return re.sub(r"(?:index)?\.html?$|\W", "", rest), int(last[1]) if last else -1
