"""How the style sheets that a page links to reach its reader, and how they are stored with it."""

import json
import re
import struct
import zlib
from collections.abc import Mapping
from functools import lru_cache

from sitecrawler.extract.styles.sheets import Sheet, statements_of
from sitecrawler.urls.parts import digest, normalise

# By `sheet_key`: the compressed statements of each sheet, or None for one that could not be had.
LinkedSheets = Mapping[int, bytes | None]

_CACHE_BUSTER = re.compile(r"(?<=[?=])(?:\d{10,}|0\.\d+)(?=&|$)")
# RFC 8878, section 3.1.2: a skippable frame, which decoders pass over.
_FRAME_HEAD, _SKIPPABLE = struct.Struct("<II"), 0x184D2A50


@lru_cache(maxsize=1000)
def sheet_key(url: str) -> int:
    """A time or a random number in the query, which may differ on each page, does not make another sheet."""
    return digest(_CACHE_BUSTER.sub("", normalise(url)))


def reduce_sheet(css: str) -> str:
    """Return the statements that can matter to a page's text."""
    return "\n".join(statements_of(css))


def pack_sheet(css: str) -> bytes:
    return zlib.compress(css.encode(errors="replace"))


@lru_cache(maxsize=128)
def unpack_sheet(packed: bytes) -> Sheet:
    return Sheet(zlib.decompress(packed).decode())


def with_sheets(packed_body: bytes, used: Mapping[int, str]) -> bytes:
    """Put the statements that a page's text depends on before its packed body, which still unpacks as it was sent.

    So whatever reads a stored page gets the same text, with no request and whatever has become of the sheets.
    """
    if not used:
        return packed_body
    data = zlib.compress(json.dumps(list(used.items())).encode())
    return _FRAME_HEAD.pack(_SKIPPABLE, len(data)) + data + packed_body


def sheets_frame(packed_body: bytes) -> bytes:
    """Return what `with_sheets` has put before a body, if anything."""
    magic, size = _FRAME_HEAD.unpack_from(packed_body) if len(packed_body) >= _FRAME_HEAD.size else (0, 0)
    return packed_body[: _FRAME_HEAD.size + size] if magic == _SKIPPABLE else b""


def sheets_stored_in(packed_body: bytes) -> LinkedSheets:
    data = sheets_frame(packed_body)[_FRAME_HEAD.size :]
    return {key: pack_sheet(css) for key, css in json.loads(zlib.decompress(data))} if data else {}
