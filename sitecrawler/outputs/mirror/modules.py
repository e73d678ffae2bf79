"""Putting small JavaScript modules into a copied page, since a browser loads none from a `file:` address."""

import re
from collections.abc import Iterator

from sitecrawler.extract.links import absolute
from sitecrawler.outputs.mirror.places import Addresses, data_url

# Each page gets a copy. And a larger module is an app, which would not know its routes by the files' names.
_LARGEST = 50_000
_MOST_IMPORTS = 20  # this also ends a cycle
_IMPORT = re.compile(r"""(\b(?:import|from)[\s(]*["'])((?:\.{0,2}|https?:)/[^"'\s]+)(?=["'])""")


def embedded_module(href: str, addresses: Addresses) -> str | None:
    """Return a `data:` URL with a module and its imports, or None if they are large or the job lacks one."""
    return _embedded(href, addresses, iter(range(_MOST_IMPORTS)))


def with_embedded_imports(code: str, addresses: Addresses) -> str | None:
    """Do the same for what an inline module imports."""
    return _with_imports(code, "", addresses, iter(range(_MOST_IMPORTS)))


def _embedded(href: str, addresses: Addresses, turns: Iterator[int]) -> str | None:
    if next(turns, None) is None or (data := addresses.content_of(href, _LARGEST)) is None:
        return None
    code = _with_imports(data.decode("utf-8-sig", "replace"), addresses.live(href), addresses, turns)
    return None if code is None or len(code) > _LARGEST else data_url("text/javascript", code.encode())


def _with_imports(code: str, base: str, addresses: Addresses, turns: Iterator[int]) -> str | None:
    hrefs = dict.fromkeys(href for _, href in _IMPORT.findall(code))
    urls = {href: _embedded(absolute(href, base, "utf-8") if base else href, addresses, turns) for href in hrefs}
    return _IMPORT.sub(lambda found: f"{found[1]}{urls[found[2]]}", code) if all(urls.values()) else None
