"""Telling a request for another page of a list from any other request."""

import re

_NAME = (
    r"[\w.$%-]{0,60}(?:pag|offset|cursor|seite)[\w.$%-]{0,30}"
    r"|pn?|pg|start\w{0,12}|from|skip|limit|after|before|since\w{0,12}|current|(?:max|last)_?id"
)

# It is for an address or a request's body. The browser runs it too, so it must be valid in JavaScript.
PAGING = re.compile(
    rf"""(?:^|[?&;,{{"])(?:{_NAME})(?:"\s*:\s*"?|=|"\s+)(?:\d|[\w%=+-]{{12}})"""  # a parameter, in a form or in JSON
    r"|[/_-](?:pages?|p|seite)[/_-]?\d+(?:[/?#.]|$)|(?:index|list|default)[\w-]{0,20}[_-]\d+\.\w+(?:[?#]|$)"
    r"|__EVENT(?:TARGET|ARGUMENT)=[^&]{0,200}(?:pag|next)",  # ASP.NET
    re.I,
)


def is_another_page(before: str, after: str) -> bool:
    """Whether a script that changed the address has left the page, rather than noting how far its list has come."""
    is_route = any(mark in after for mark in ("#/", "#!"))
    before, after = (url if is_route else url.partition("#")[0] for url in (before, after))
    goes_deeper = after.startswith(before) and not after[len(before) :][:1].isalnum()
    return not (goes_deeper or PAGING.search(after))
