"""A job's responses as a WARC 1.1 archive."""

import zlib
from functools import partial
from http import HTTPStatus
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from sitecrawler import __version__
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.contents import StoredResponse
from sitecrawler.reporter import Reporter

# The job stores bodies decoded, so these headers no longer apply. They get the prefix that Common Crawl gives them.
_ABOUT_THE_TRANSFER = frozenset({"content-encoding", "transfer-encoding", "content-length"})
_RENAMED = "X-Crawler-"
_LARGEST_IN_MEMORY = 4 << 20
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_gzip_compressor = partial(zlib.compressobj, 2, wbits=zlib.MAX_WBITS + 16)


def write_warc(job: JobReader, file: IO[bytes], reporter: Reporter, *, compressed: bool) -> None:
    writer = WARCWriter(_GzipMembers(file) if compressed else file, gzip=False, warc_version="1.1")
    about = {"software": f"sitecrawler/{__version__}", "format": "WARC File Format 1.1"}
    writer.write_record(writer.create_warcinfo_record("", about))
    total = job.contents.last_number()
    for done, response in enumerate(job.responses()):
        # A link check or an unwanted file has headers but no body, and would be replayed as an empty page.
        if response.body or _is_complete_without_body(response):
            with SpooledTemporaryFile(_LARGEST_IN_MEMORY) if response.body else BytesIO() as body:
                for chunk in response.body() if response.body else ():
                    body.write(chunk)
                writer.write_record(_record(writer, response, body))
        elif response.is_lost:
            reporter.note("The archive leaves out the downloads that were deleted or edited in files/.")
        if done % 100 == 0:
            reporter.progress("Writing the archive", done, total)


def _is_complete_without_body(response: StoredResponse) -> bool:
    return response.status == HTTPStatus.NO_CONTENT or (response.status or 0) >= HTTPStatus.MULTIPLE_CHOICES


def _record(writer: Any, response: StoredResponse, body: IO[bytes]) -> Any:
    length = body.tell()
    body.seek(0)
    facts = {"WARC-Date": response.fetched_at}
    if response.headers is None:
        media_type = f"{response.content_type or 'text/html'}; charset={response.encoding}"
        return writer.create_warc_record(response.url, "resource", body, length, media_type, facts)
    if response.address:
        facts["WARC-IP-Address"] = response.address
    if response.size and not length:
        facts["WARC-Truncated"] = "length"
    headers = [
        (_RENAMED + name if name.lower() in _ABOUT_THE_TRANSFER else name, value) for name, value in response.headers
    ]
    headers = [header for header in headers if header != (_RENAMED + "Content-Length", str(length))]
    # Replay tools read only HTTP/1, and the record has that syntax whichever version the connection used.
    protocol = "HTTP/1.0" if response.protocol == "HTTP/1.0" else "HTTP/1.1"
    status = f"{response.status} {_PHRASES.get(response.status or 0, 'Unknown')}"
    head = _Head(status, [*headers, ("Content-Length", str(length))], protocol)
    return writer.create_warc_record(response.url, "response", body, length, warc_headers_dict=facts, http_headers=head)


class _Head(StatusAndHeaders):  # type: ignore[misc]
    """Headers that are written with the bytes that the server sent. warcio would percent-encode some."""

    def compute_headers_buffer(self, header_filter: Any = None) -> None:
        self.headers_buff = self.to_bytes(header_filter, "latin-1")


class _GzipMembers:
    """Compresses each record on its own, as warcio does, but at a level that is several times as fast."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._compressor = _gzip_compressor()

    def write(self, data: bytes) -> None:
        self._file.write(self._compressor.compress(data))

    def flush(self) -> None:
        """warcio calls this at the end of each record."""
        self._file.write(self._compressor.flush())
        self._compressor = _gzip_compressor()
