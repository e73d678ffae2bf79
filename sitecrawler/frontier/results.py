"""From a reply to its result and its item, and from items back to what the job stores."""

import json
from typing import Any

from itemadapter import ItemAdapter
from scrapy.utils.serialize import ScrapyJSONEncoder

from sitecrawler.access.headers import header
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Page
from sitecrawler.extract.text import fold
from sitecrawler.frontier.replies import Reply
from sitecrawler.frontier.task import Task, Visit
from sitecrawler.job.records import Body, Result
from sitecrawler.policy.filenames import text_file_name
from sitecrawler.policy.rendering import pattern_of
from sitecrawler.policy.responses import Outcome
from sitecrawler.policy.scope import clicks


class _ItemEncoder(ScrapyJSONEncoder):
    def default(self, o: Any) -> Any:
        return o.decode("utf-8", "replace") if isinstance(o, bytes) else super().default(o)


_encode = _ItemEncoder().encode


def result_of(task: Task, reply: Reply, extraction: Extraction) -> Result:
    page, response, fault, lease = reply.page, reply.response, reply.fault, task.lease
    result = Result(
        Outcome.FILE, reply.status, content_type=fold(reply.media_type or "")[:200] or None, rendered=reply.rendered
    )
    result.edits = "false"  # dropped, until the item has passed the pipelines
    if fault:
        result.outcome, result.error = Outcome.FAILED, fold(fault.text)
        result.transient = fault.transient or fault.retry_next_run
    elif reply.redirect:
        result.outcome, result.redirect_to = Outcome.REDIRECT, reply.redirect
    elif page and response is not None:
        result.outcome, result.title, result.digest = Outcome.SAVED, page.title, page.digest
        result.etag, result.modified = (fold(header(response, name)) or None for name in ("ETag", "Last-Modified"))
        result.edition, result.fields = extraction.extraction_hash, json.dumps(page.fields) if page.fields else None
        result.body = Body(response.encoding, page.packed_body, page.packed_text)  # type: ignore[attr-defined]
        if page.scripts and not reply.rendered:
            result.pattern = pattern_of(lease.url)
    return result


def item_of(task: Task, result: Result, page: Page | None, extraction: Extraction) -> dict[str, Any]:
    lease = task.lease
    return (
        {
            "url": lease.url,
            "outcome": result.outcome.value,
            "status": result.status,
            "depth": clicks(lease.depth),
            "referrer": lease.referrer,
            "title": result.title,
            "content_type": result.content_type,
            "text_file": page and extraction.extension and text_file_name(lease.url, lease.key, extraction.extension),
            "rendered": result.rendered,
            "redirect_to": result.redirect_to,
            "duplicate_of": None,
            "error": result.error,
            "fetched_at": result.fetched_at,
        }
        | {name: list(page.fields[name]) if page else [] for name in extraction.fields}
        | {"text": page and page.text}
    )


def keep_item(visit: Visit, item: Any) -> None:
    """Store an item that has passed the pipelines. Of the page's own item, only what they changed."""
    if visit.result is None:
        return
    values, offered = ItemAdapter(item), visit.offered
    if offered is not None and visit.is_page_item(item):
        changed = {name: value for name, value in values.items() if name not in offered or offered[name] != value}
        changed.pop("text", None)
        removed = [name for name in offered if name not in values]
        visit.result.edits = _encode({"set": changed, "removed": removed}) if changed or removed else None
    else:
        visit.extra_items.append(encode_item(item))


def encode_item(item: Any) -> str:
    return _encode([f"{type(item).__module__}:{type(item).__qualname__}", ItemAdapter(item).asdict()])
