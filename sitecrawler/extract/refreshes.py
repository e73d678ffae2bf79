"""Where a stored page sends its reader by a meta refresh or a `Refresh` header."""

import re

from sitecrawler.extract.links import refresh_target
from sitecrawler.extract.page import Source, unpack
from sitecrawler.extract.stored import parse_stored
from sitecrawler.urls.parts import resolve

# At most 99 seconds, as with Scrapy's METAREFRESH_MAXDELAY. A longer wait is a session's time-out, not a move.
_SHORT_DELAY = re.compile(r"\s*\d{0,2}(?!\d)")
_HEADER = re.compile(r"^refresh: (.*)", re.I | re.M)
_ATTRIBUTE_VALUE = re.compile(rb"""refresh(?<=["'=\s]refresh)["'\s/>]""")


def may_have_meta_refresh(packed_body: bytes) -> bool:
    """Rule out most pages without parsing them. Dropping the zero bytes lets UTF-16 match too."""
    body = unpack(packed_body).lower().replace(b"\0", b"")
    return any(b"<meta" in body[body.rfind(b"<", 0, at.start()) : at.start()] for at in _ATTRIBUTE_VALUE.finditer(body))


def meta_refresh_of(source: Source) -> str | None:
    """Return the target of the page's meta refresh."""
    if parsed := parse_stored(source):
        dom, base = parsed
        for element in dom.elements("meta"):
            if (element.attrs.get("http-equiv") or "").strip().lower() == "refresh":
                return _target_of(element.attrs.get("content") or "", base, source.encoding)
    return None


def header_refresh_of(header_lines: str, url: str) -> str | None:
    """Return the target of the response's `Refresh` header. The lines are its bytes, read as Latin-1."""
    header = _HEADER.search(header_lines)
    return header and _target_of(header[1].encode("latin-1").decode("utf-8", "replace"), url, "utf-8")


def _target_of(content: str, base: str, encoding: str) -> str | None:
    href = refresh_target(content) if _SHORT_DELAY.match(content) else None
    return resolve(href, base, encoding) if href else None
