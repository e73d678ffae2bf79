"""Streaming a response's body to a file, in constant memory."""

import asyncio
import gzip
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import brotli  # type: ignore[import-untyped]
from aiohttp import ClientPayloadError, ClientResponse
from aiohttp.helpers import TimerNoop
from scrapy.exceptions import DecompressionError, ResponseDataLossError

from sitecrawler.extract.downloaded import START_BYTES
from sitecrawler.net.failures import FileTooLargeError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_CHUNK = 256 * 1024
_MOST_ENCODINGS = 2
_BROKEN = (EOFError, gzip.BadGzipFile, zlib.error, brotli.error, zstd.ZstdError)


async def save_body(response: ClientResponse, path: Path, *, most_bytes: int, longest_silence: float) -> None:
    """Write the decoded body to `path`. If anything fails, no file is left there. A limit of 0 is none."""
    _check_size(response.content_length or 0, most_bytes)
    try:
        await _receive(response, path, most_bytes, longest_silence)
        for encoding in _encodings_of(response):
            if not _is_the_archive_itself(response.url.path, path, encoding):
                await asyncio.to_thread(_decode, path, encoding, most_bytes)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


async def peek(response: ClientResponse) -> bytes:
    """The decoded start of the body. The whole body can still be read afterwards, and fails then if it is broken."""
    sent = start = b""
    with suppress(ClientPayloadError):
        while len(start) < START_BYTES and len(sent) < _CHUNK and (more := await response.content.readany()):
            start = sent = sent + more
            for encoding in _encodings_of(response):
                start = _decoded_start(start, encoding)
    with warnings.catch_warnings(action="ignore"):  # it is deprecated, and aiohttp has nothing in its place
        response.content.unread_data(sent)
    return start[:START_BYTES]


def _decoded_start(data: bytes, encoding: str) -> bytes:
    with suppress(*_BROKEN):
        return next(_DECODERS[encoding](BytesIO(data)), b"")
    return b""


def _encodings_of(response: ClientResponse) -> list[str]:
    """The body's content encodings, in the order in which they are undone."""
    listed = ",".join(response.headers.getall("Content-Encoding", ())).lower().replace(" ", "").split(",")
    return [name for name in reversed(listed) if name in _DECODERS][:_MOST_ENCODINGS]


def _check_size(size: int, most_bytes: int) -> None:
    if 0 < most_bytes < size:
        raise FileTooLargeError


async def _receive(response: ClientResponse, path: Path, most_bytes: int, longest_silence: float) -> None:
    content, size = response.content, 0
    if not content.at_eof():
        content._timer = TimerNoop()  # aiohttp has no public way to lift a request's limit on its whole time
    with path.open("wb") as file:
        while not content.at_eof():
            try:
                async with asyncio.timeout(longest_silence or None):
                    chunk = await content.readany()
            except ClientPayloadError as error:
                raise ResponseDataLossError(str(error)) from error
            _check_size(size := size + len(chunk), most_bytes)
            file.write(chunk)


def _is_the_archive_itself(url_path: str, path: Path, encoding: str) -> bool:
    """Apache can announce a .gz file's own compression as the transfer's. Undoing that would spoil the file."""
    if not encoding.endswith("gzip") or not url_path.lower().endswith((".gz", ".tgz")):
        return False
    with gzip.open(path) as inner:
        return inner.read(2) != b"\x1f\x8b"


def _decode(path: Path, encoding: str, most_bytes: int) -> None:
    packed, size = path.replace(path.with_name(f"{path.name}.{encoding}")), 0
    try:
        with packed.open("rb") as source, path.open("wb") as file:
            for chunk in _DECODERS[encoding](source):
                _check_size(size := size + len(chunk), most_bytes)
                file.write(chunk)
    except _BROKEN as error:
        raise DecompressionError(f"the body is not whole {encoding} data") from error
    finally:
        packed.unlink()


def _read_with(reader: Callable[..., Any], source: BinaryIO) -> Iterator[bytes]:
    return iter(partial(reader(source).read1, _CHUNK), b"")


def _inflate(source: BinaryIO) -> Iterator[bytes]:
    data = source.read(_CHUNK)
    has_header = bool(data) and data[0] & 0xF == 8  # RFC 1950; some servers send the raw stream
    decoder = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    while not decoder.eof:
        chunk = decoder.decompress(data, _CHUNK)
        if not (chunk or data or decoder.eof):
            raise EOFError
        yield chunk
        data = decoder.unconsumed_tail or source.read(_CHUNK)


def _unbrotli(source: BinaryIO) -> Iterator[bytes]:
    decoder = brotli.Decompressor()
    while not decoder.is_finished():
        data = source.read(_CHUNK) if decoder.can_accept_more_data() else b""
        chunk = decoder.process(data, output_buffer_limit=_CHUNK)
        if not (chunk or data or decoder.is_finished()):
            raise EOFError
        yield chunk


_DECODERS: dict[str, Callable[[BinaryIO], Iterator[bytes]]] = {
    "gzip": partial(_read_with, gzip.open),
    "x-gzip": partial(_read_with, gzip.open),
    "deflate": _inflate,
    "br": _unbrotli,
    "zstd": partial(_read_with, zstd.open),
}
