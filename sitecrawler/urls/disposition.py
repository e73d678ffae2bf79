"""The file name in a Content-Disposition header, read as browsers read it."""

import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import collapse_rfc2231_value
from urllib.parse import unquote_to_bytes

from w3lib.encoding import resolve_encoding

_WESTERN = "cp1252"  # also what a page counts as when it declares nothing
_NOT_WESTERN = re.compile(rb"[\x80-\x9f]|[\xa0-\xff]{3}")
_EAST_ASIAN = ("gb2312", "cp932", "gb18030")  # the one that accepts the fewest bytes first


def sent_name(header: bytes, page_encoding: str | None = None) -> str:
    """The name without any folders, or "". `page_encoding` is that of the page that links to the file."""
    message = Message()
    # Decoded before it is parsed, because the second byte of a Japanese or Chinese character can be a backslash.
    message["Content-Disposition"] = _decode(header, page_encoding)
    try:
        names = [value for name, value in message.get_params([], "Content-Disposition") if name == "filename"]
        # `filename*` comes last among the parameters, and RFC 6266 prefers it.
        name = _unescaped(names[-1], page_encoding) if names else ""
    except (TypeError, ValueError, HeaderParseError):  # its parts or its encoding are malformed
        return ""
    return re.split(r"[/\\]", name.encode(errors="replace").decode())[-1].strip()


def _unescaped(name: str | tuple[str | None, str | None, str], page_encoding: str | None) -> str:
    """A name is in one of three encodings: that of `filename*`, MIME's encoded words, or that of URLs."""
    if isinstance(name, tuple):
        return collapse_rfc2231_value((resolve_encoding(name[0] or "") or "utf-8", *name[1:]))
    if not name.isascii():
        return name
    if "=?" in name:
        parts = decode_header(name)
        return "".join(part if isinstance(part, str) else _decode(part, charset) for part, charset in parts)
    return _decode(unquote_to_bytes(name), page_encoding)


def _decode(data: bytes, likely_encoding: str | None) -> str:
    """Where no page tells the encoding, a browser takes its user's. Here the bytes have to show it."""
    likely = resolve_encoding(likely_encoding or _WESTERN) or _WESTERN
    guesses = _EAST_ASIAN if _NOT_WESTERN.search(data) else ()
    # ISO-2022-JP is all ASCII, and so would pass for UTF-8.
    for encoding in (likely if b"\x1b" in data else "utf-8", *([likely] if likely != _WESTERN else []), *guesses):
        with suppress(UnicodeError, LookupError):
            return data.decode(encoding)
    return data.decode(_WESTERN, "replace")
