"""From a parsed response to the result that the job stores, and to the item that the pipelines get."""

import json
from typing import Any

from scrapy.http import Response

from sitecrawler.content.rendering import pattern_of
from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.crawling.kinds.base import kind_of
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Page, pack
from sitecrawler.extract.text import fold
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.job.records import Body, Exchange, Result
from sitecrawler.net.credentials import is_secret_header
from sitecrawler.net.headers import header
from sitecrawler.urls.filenames import text_file_name
from sitecrawler.urls.responses import ErrorCode, Outcome

_LONGEST_ERROR_BODY = 256 * 1024  # that is kept for an archive


def result_of(leased: LeasedRequest, facts: ResponseFacts, extraction: Extraction) -> Result:
    page, error, fetched = facts.page, facts.error, facts.before_rendering or facts
    result = Result(kind_of(leased.lease).outcome, facts.status)
    result.content_type, result.rendered = fold(facts.media_type or "")[:200] or None, facts.rendered
    result.edits = "false"  # dropped, until the item has passed the pipelines
    if error and error.code is ErrorCode.REFUSED:
        result.error, result.error_code = f"could not be checked: {error.text}", error.code
        result.transient = error.retry_next_run
    elif error:
        result.outcome, result.error, result.error_code = Outcome.FAILED, fold(error.text), error.code
        result.transient = error.transient or error.retry_next_run
    elif facts.redirect:
        result.outcome, result.redirect_to = Outcome.REDIRECT, facts.redirect
        result.transient = facts.gate(leased.lease.url) is not None  # the next run may be logged in
    elif page and fetched.page:
        result.outcome, result.title, result.digest = Outcome.SAVED, page.title, page.digest
        result.fingerprint, result.has_changed = facts.fingerprint, facts.has_changed
        result.links_digest, result.transient = page.links_digest, facts.list_is_cut
        result.extraction, result.fields = (
            (facts.extraction or extraction).extraction_hash,
            json.dumps(page.fields) if page.fields else None,
        )
        result.elements = json.dumps(page.rows) if page.rows else None
        result.unselected = bool(extraction.select) and not page.select_matched
        encoding: str = getattr(fetched.response, "encoding", "utf-8")
        rendered_body = page.packed_body if facts.rendered else None
        result.body = Body(encoding, fetched.page.packed_body, page.packed_text, rendered_body)
        result.text_size = page.text_size
        if page.scripts and not facts.rendered:
            result.pattern = pattern_of(leased.lease.url, page.scripts)
    if (response := fetched.response) is not None:
        _add_response(result, response, leased.request.method)
    return result


def _add_response(result: Result, response: Response, method: str) -> None:
    length = header(response, "Content-Length") if not response.body else ""
    result.size = int(length) if length.isdecimal() and len(length) < 19 else len(response.body) or None
    result.seconds = response.request.meta.get("download_latency") if response.request else None
    if result.outcome in (Outcome.SAVED, Outcome.FILE):
        result.etag, result.modified = (fold(header(response, name)) or None for name in ("ETag", "Last-Modified"))
    lines = b"\n".join(
        name + b": " + value
        for name, values in dict.items(response.headers)  # Scrapy's own `items` normalises each name again
        if not is_secret_header(name)
        for value in values
    )
    is_sheet = result.outcome is Outcome.CHECKED and response.status == 200  # a check reads no other body
    keeps_body = result.body is None and response.body and (is_sheet or len(response.body) <= _LONGEST_ERROR_BODY)
    result.exchange = Exchange(
        method[:32],
        response.protocol,
        lines.replace(b"\0", b"").decode("latin-1"),
        str(response.ip_address) if response.ip_address else None,
        pack(response.body) if keeps_body else None,
    )


def item_of(
    leased: LeasedRequest, result: Result, page: Page | None, text: str | None, extraction: Extraction
) -> dict[str, Any]:
    lease, extension = leased.lease, extraction.extension if result.body else None
    return (
        {
            "url": lease.url,
            "outcome": result.outcome.value,
            "status": result.status,
            "depth": lease.distance.clicks,
            "referrer": lease.referrer,
            "title": result.title,
            "content_type": result.content_type,
            "text_file": extension and text_file_name(lease.url, leased.page_key or lease.key, extension),
            "rendered": result.rendered,
            "redirect_to": result.redirect_to,
            "duplicate_of": None,
            "error": result.error,
            "fetched_at": result.fetched_at,
        }
        | {name: list(page.fields[name]) if page else [] for name in extraction.fields}
        | ({"file": result.file} if result.file else {})
        | {"text": text}
    )
