"""Letting aiohttp read the untidy replies that browsers accept. Its parser has no option for them."""

import re
from typing import Any

from aiohttp import ClientPayloadError
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError

LONGEST_HEAD = 256 * 1024  # as in Chromium

_END = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ 1")
# A line that names no header, with the lines that continue it.
_NO_HEADER = re.compile(rb"\n(?![\w!#$%&'*+.^`|~-]+:|[ \t]|\r?\n|\Z)[^\n]*(?:\n[ \t][^\n]*)*")
_SPACED_NAME = re.compile(rb"(\n[\w-]+)[ \t]+:")
_LENGTH = re.compile(rb"\ncontent-length:([^\n]*)", re.I)
_CHUNKED = re.compile(rb"\ntransfer-encoding:[^\n]*chunked", re.I)


def tidy(head: bytes) -> bytes:
    """Lengths that differ are left for the parser to refuse."""
    if _NO_HEADER.search(head):
        head = _NO_HEADER.sub(b"", _SPACED_NAME.sub(rb"\1:", head))
    lengths = _LENGTH.findall(head)
    if lengths and _CHUNKED.search(head):
        return _LENGTH.sub(b"", head)
    if len(lengths) > 1 and len(set(map(bytes.strip, lengths))) == 1:
        return _LENGTH.sub(b"", head, len(lengths) - 1)
    return head


class TolerantProtocol(ResponseHandler):
    """The parser gets a head apart from its body, or stray bytes after the body would cost the whole reply."""

    _held: bytearray | None = None  # until the head has ended

    def set_response_params(self, **options: Any) -> None:
        self._held = bytearray()
        super().set_response_params(**options)

    def set_exception(self, exc: Any, exc_cause: Any = None) -> None:
        """aiohttp does not tell a body's reader of a malformed chunk, and so leaves it waiting for the timeout."""
        if isinstance(exc, HttpProcessingError) and self._payload is not None and not self._payload.is_eof():
            self._payload.set_exception(ClientPayloadError("the body is malformed"))
        super().set_exception(exc, *([exc_cause] if exc_cause else []))

    def data_received(self, data: bytes) -> None:
        while data and (held := self._held) is not None:
            searched = max(len(held) - 2, 0)
            held += data if held else data.lstrip()
            if end := _END.search(held, searched):
                head, data = bytes(held[: end.end()]), bytes(held[end.end() :])
                self._held = bytearray() if _INTERIM.match(head) else None
                super().data_received(tidy(head))
                if not data:
                    return
            elif len(held) > LONGEST_HEAD or not b"HTTP/".startswith(held[:5]):
                self._held, data = None, bytes(held)
            else:
                return
        super().data_received(data)
