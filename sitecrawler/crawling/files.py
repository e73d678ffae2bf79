"""Saving downloaded files: which bodies go to disk, and what becomes of them there."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from sitecrawler.access.headers import header
from sitecrawler.crawling.context import LeasedRequest
from sitecrawler.crawling.parsing import ParsedResponse
from sitecrawler.errors import cannot_write
from sitecrawler.extract.documents import DocumentText
from sitecrawler.extract.downloaded import digest_of_file, text_of_file
from sitecrawler.extract.page import UnreadableError, pack
from sitecrawler.extract.pool import ReaderPool
from sitecrawler.job.records import Body, Result
from sitecrawler.policy.fetcherrors import ErrorCode, FetchError
from sitecrawler.policy.filenames import download_name, long_path
from sitecrawler.policy.files import WantedFiles, extension_of, sent_name
from sitecrawler.policy.kinds import Kind
from sitecrawler.policy.responses import is_page_type, media_type, names_a_file
from sitecrawler.policy.scope import Scope

_SECONDS, _SECONDS_PER_MEGABYTE = 30, 2  # to read a file's text
_HTML = ("text/html", "application/xhtml+xml")


class FileSaver:
    """A body is streamed to a folder of its own, and gets its name only when it is whole."""

    def __init__(self, folder: Path, wanted: WantedFiles, scope: Scope, readers: ReaderPool) -> None:
        self._folder = folder.absolute()
        self._incoming = self._folder / "files" / ".incoming"
        self._wanted = wanted
        self._scope = scope
        self._readers = readers

    def destination(self, leased: LeasedRequest, headers: Mapping[str, str]) -> Path | None:
        """Where the body of a successful response is to be streamed, if it is a file to keep."""
        lease = leased.lease
        if lease.kind is not Kind.DOWNLOAD and not self._wanted:
            return None
        media, disposition = media_type(headers.get("Content-Type", "")), headers.get("Content-Disposition", "")
        is_attachment = disposition.lower().startswith("attachment")
        if lease.kind is Kind.DOWNLOAD:
            is_wanted = is_attachment or media not in _HTML
        else:
            is_file = is_attachment or not is_page_type(media)
            is_wanted = is_file and self._wanted.includes(lease.url, media, sent_name(disposition))
        if not is_wanted:
            return None
        self._incoming.mkdir(parents=True, exist_ok=True)
        return self._draft_of(leased)

    def refuse_page(self, leased: LeasedRequest, parsed: ParsedResponse) -> None:
        """A page in a file's place is an error page or a wall. Only a page that the crawl would save anyway stays."""
        url = leased.lease.url
        if parsed.page and leased.lease.kind is Kind.DOWNLOAD and (names_a_file(url) or not self._scope.covers(url)):
            parsed.page, parsed.error = None, FetchError(ErrorCode.NOT_FOUND, "the site sent a web page, not the file")

    async def keep(self, leased: LeasedRequest, parsed: ParsedResponse, result: Result) -> str | None:
        """If the response was streamed to disk, name the file and add it to the result. Returns its text."""
        response, draft = parsed.response, self._draft_of(leased)
        if response is None or "saved_to_file" not in response.flags:
            return None
        suggested = sent_name(header(response, "Content-Disposition"))
        name = download_name(leased.lease.url, leased.page_key or leased.lease.key, suggested, parsed.media_type or "")
        path = long_path(f"{self._folder}/{name}")
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.replace(draft, path)
            result.file, result.size = name, os.stat(path).st_size
        except OSError as error:
            raise cannot_write(path, error) from None
        seconds = _SECONDS + _SECONDS_PER_MEGABYTE * result.size / 1e6
        try:
            result.digest = await self._readers.call(seconds, digest_of_file, path)
            document = await self._readers.call(seconds, text_of_file, path, extension_of(name))
        except UnreadableError as error:
            document = DocumentText("", "", str(error))
        title, text, problem = document
        result.title = title or None
        if problem:
            result.error, result.error_code = f"no text: {problem}", ErrorCode.UNREADABLE
        if text:
            data = text.encode()
            result.body, result.text_size = Body("utf-8", b"", pack(data)), len(data)
        return text or None

    def remove_drafts(self) -> None:
        shutil.rmtree(self._incoming, ignore_errors=True)

    def _draft_of(self, leased: LeasedRequest) -> Path:
        return self._incoming / f"{leased.lease.key % 2**64:016x}"
