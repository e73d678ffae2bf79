"""Saving downloaded files: which bodies go to disk, and what becomes of them there."""

import asyncio
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.crawling.kinds.base import kind_of
from sitecrawler.errors import cannot_write
from sitecrawler.extract.documents import DocumentText, has_text, read_document
from sitecrawler.extract.downloaded import format_of_file, formats_starting
from sitecrawler.extract.page import UnreadableError, pack
from sitecrawler.frontier.context import LeasedRequest, SkippedError
from sitecrawler.job.downloads import linking_encoding
from sitecrawler.job.records import Body, Lease, Result
from sitecrawler.outputs.downloads import place_download
from sitecrawler.run import Run
from sitecrawler.urls.disposition import sent_name
from sitecrawler.urls.filenames import download_name
from sitecrawler.urls.files import extension_of
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.responses import ErrorCode, is_page_type, media_type
from sitecrawler.urls.scope import SkipReason

_SECONDS, _SECONDS_PER_MEGABYTE = 30, 2  # to read a file's text
_HTML = ("text/html", "application/xhtml+xml")
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf|\s)*<(?!svg)", re.I)
_TEXT_TYPE = re.compile("^text/|javascript|json|xml$")
_LARGEST_TEXT = 32 * 1024 * 1024


class FileSaver:
    """A body is streamed to a folder of its own, and gets its name only when it is whole."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._folder = run.job.folder.absolute()
        self._incoming = self._folder / "files" / ".incoming"
        self._wanted, self._has_fields = run.config.options.files, bool(run.config.options.download)

    def may_keep(self, lease: Lease) -> bool:
        return kind_of(lease).is_download or bool(self._wanted)

    def destination(self, leased: LeasedRequest, headers: Mapping[str, str], start: bytes) -> Path | None:
        """Where the body of a successful response is to be streamed, if it is a file to keep."""
        lease, formats = leased.lease, formats_starting(start)
        media, disposition = media_type(headers.get("Content-Type", "")), headers.get("Content-Disposition", "")
        is_file = bool(formats) or disposition.lower().startswith("attachment")
        if lease.kind is Kind.ASSET and lease.hints & Hint.ASSET:
            is_file = is_file or not _MARKUP.match(start)  # browsers take scripts and pictures whatever their type
        if self._keeps_any_type(lease):
            is_wanted = is_file or media not in _HTML
        else:
            name = sent_name(disposition.encode(errors="surrogateescape"))
            is_wanted = (is_file or not is_page_type(media)) and self._wanted.includes(lease.url, media, name, formats)
        if not is_wanted:
            if not is_file and is_page_type(media) and (self._is_guess(lease) or _is_linked_asset(lease)):
                self._refuse_unwanted_page(lease)
            return None
        self._incoming.mkdir(parents=True, exist_ok=True)
        return self._draft_of(leased)

    async def keep(self, leased: LeasedRequest, facts: ResponseFacts, result: Result) -> str | None:
        """If the response was streamed to disk, name the file and add it to the result. Returns its text."""
        response, draft = facts.response, self._draft_of(leased)
        if response is None or "saved_to_file" not in response.flags:
            return None
        lease, media = leased.lease, facts.media_type or ""
        disposition = response.headers.get("Content-Disposition") or b""
        suggested = ""
        if disposition:  # a name in raw bytes has the encoding of the page that links to it
            suggested = sent_name(
                disposition, await self._run.in_job_thread(linking_encoding, self._run.job.db, lease.key)
            )
        try:
            if lease.kind is Kind.ASSET and _TEXT_TYPE.search(media):
                self._redact(draft)
            found = await asyncio.to_thread(format_of_file, str(draft))
            if not (self._keeps_any_type(lease) or self._wanted.includes(lease.url, media, suggested, [found])):
                draft.unlink()
                return None
            name = download_name(lease.url, leased.page_key or lease.key, suggested, media, found)
            size, previous = draft.stat().st_size, lease.previous.digest if lease.previous else None
            document = await self._read(draft, found if has_text(found) else extension_of(name), size)
            result.digest = await asyncio.to_thread(
                place_download, draft, self._folder, name, previous, self._run.reporter
            )
        except OSError as error:
            raise cannot_write(error.filename2 or error.filename or draft, error) from None
        result.file, result.size = name, size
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

    def _redact(self, draft: Path) -> None:
        """A script that the site makes for its visitor may hold the session's ID, as a page may."""
        if (redactor := self._run.access.redactor) and draft.stat().st_size <= _LARGEST_TEXT:
            draft.write_bytes(redactor.redact(draft.read_bytes()))

    async def _read(self, draft: Path, extension: str, size: int) -> DocumentText:
        if not has_text(extension):
            return DocumentText("", "", "")
        try:
            seconds = _SECONDS + _SECONDS_PER_MEGABYTE * size / 1e6
            return await self._run.readers.call(seconds, read_document, str(draft), extension)
        except UnreadableError as error:
            return DocumentText("", "", str(error))

    def _is_guess(self, lease: Lease) -> bool:
        """Whether the URL was admitted only because it may be a wanted file, which its response has to show."""
        is_hinted = kind_of(lease).is_download and lease.kind is not Kind.ASSET and bool(lease.hints & Hint.FILE)
        return is_hinted and bool(self._wanted) and not self._wanted.is_named_by(lease.url)

    def _keeps_any_type(self, lease: Lease) -> bool:
        """Whether the body is kept whatever its type. A URL that only may be a file is, if `download` is given too."""
        return kind_of(lease).is_download and (self._has_fields or not self._is_guess(lease))

    def _refuse_unwanted_page(self, lease: Lease) -> None:
        """Stop the download of what has turned out to be a page, unless the crawl would fetch that page."""
        kind, skip = self._run.scope.admit(lease.url, lease.distance, Kind.PAGE, lease.hints & ~Hint.FILE.value)
        if skip or kind is Kind.CHECK:
            raise SkippedError(skip or SkipReason.OFFSITE)

    def _draft_of(self, leased: LeasedRequest) -> Path:
        return self._incoming / f"{leased.lease.key % 2**64:016x}"


def _is_linked_asset(lease: Lease) -> bool:
    return lease.kind is Kind.ASSET and not lease.hints & Hint.ASSET
