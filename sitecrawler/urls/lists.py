"""What a URL or a request says of its place in a list that has several pages."""

import re

_PARAMETER = (
    r"[\w.$%-]{0,60}(?:pag|offset|cursor|seite)[\w.$%-]{0,30}"
    r"|pn?|pg|start\w{0,12}|from|skip|limit|after|before|since\w{0,12}|current|(?:max|last)_?id"
)

# Finds in an address or a request's body that it asks for some part of a list, by a number, an offset or a cursor.
# The browser runs it too, so it must be valid in JavaScript.
PAGING = re.compile(
    rf"""(?:^|[?&;,{{"])(?:{_PARAMETER})(?:"\s*:\s*"?|=|"\s+)(?:\d|[\w%=+-]{{12}})"""  # in a form or in JSON
    r"|[/_-](?:pages?|p|seite)[/_-]?\d+(?:[/?#.]|$)|(?:index|list|default)[\w-]{0,20}[_-]\d+\.\w+(?:[?#]|$)"
    r"|__EVENT(?:TARGET|ARGUMENT)=[^&]{0,200}(?:pag|next)",  # ASP.NET
    re.I,
)
# Stricter, since its number is taken for the page's place.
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


def is_another_page(before: str, after: str) -> bool:
    """Whether a script that changed the address has left the page, rather than noting how far its list has come."""
    is_route = any(mark in after for mark in ("#/", "#!"))
    before, after = (url if is_route else url.partition("#")[0] for url in (before, after))
    goes_deeper = after.startswith(before) and not after[len(before) :][:1].isalnum()
    return not (goes_deeper or PAGING.search(after))
