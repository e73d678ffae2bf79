"""Collecting a response's items, and putting all that it has yielded into the next commit."""

from typing import Any

from itemadapter import ItemAdapter
from scrapy.exceptions import CloseSpider
from scrapy.utils.serialize import ScrapyJSONEncoder
from twisted.python.failure import Failure

from sitecrawler.errors import UserError
from sitecrawler.frontier.context import ResponseContext, current_context
from sitecrawler.frontier.driver import Driver
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.job.records import Finished
from sitecrawler.run import Run
from sitecrawler.scheduling.states import UrlState
from sitecrawler.urls.kinds import SEED
from sitecrawler.urls.parts import digest


class _ItemEncoder(ScrapyJSONEncoder):
    def default(self, o: Any) -> Any:
        return o.decode("utf-8", "replace") if isinstance(o, bytes) else super().default(o)


_encode = _ItemEncoder().encode


class Finisher:
    def __init__(self, run: Run, driver: Driver, outbox: Outbox) -> None:
        self.finished = 0
        self.distance = SEED  # of the last URL to finish
        self._driver = driver
        self._outbox = outbox
        self._background = run.background
        self._reporter = run.reporter
        self._start_items = 0

    def finish(self, context: ResponseContext) -> None:
        """Called when Scrapy's task for the response has ended."""
        leased, changes = context.leased, self._outbox.changes
        self._outbox.release(context.reserved_links)
        if not context.is_final or self._background.failed:
            return
        if not leased.fetch.lease_lost:
            key = leased.lease.key
            if context.skip:
                changes.skipped[key] = context.skip
            else:
                changes.finished.append(Finished(leased.lease, context.result, context.links, leased.page_key))
            if context.items or (context.result and leased.lease.previous):
                changes.items[key] = context.items
        self.finished, self.distance = self.finished + 1, leased.lease.distance
        self._driver.move(leased.fetch, UrlState.UNCOMMITTED)

    def item_scraped(self, item: Any) -> None:
        """Keep an item that has passed the pipelines. Of a URL's own item, keep only what they changed."""
        context = current_context()
        try:
            if context is None:
                # `start` yields its items again in every run, so each takes the place of the last run's.
                self._outbox.changes.items[digest(f"start item {self._start_items}")] = [_encode_item(item)]
                self._start_items += 1
                self._outbox.poked.set()
            elif context.result and context.page_item and context.is_page_item(item):
                context.result.edits = _edits(context.page_item, ItemAdapter(item))
            else:
                context.items.append(_encode_item(item))
        except (TypeError, ValueError) as error:
            fix = "Give it values that JSON can hold."
            self._background.fail(UserError(f"An item cannot be stored: {error}.", fix=fix))

    def user_code_failed(self, failure: Failure) -> None:
        """Scrapy has logged the traceback. The next run fetches the page again, so its items are not lost."""
        context = current_context()
        if context and context.result and not failure.check(CloseSpider):  # type: ignore[no-untyped-call]
            context.result.transient = True
            self._reporter.note(
                "A callback or pipeline raised an error on some pages. The next run fetches those again."
            )


def _edits(before: dict[str, Any], after: ItemAdapter) -> str | None:
    changed = {name: value for name, value in after.items() if name not in before or before[name] != value}
    changed.pop("text", None)
    removed = [name for name in before if name not in after]
    return _encode({"set": changed, "removed": removed}) if changed or removed else None


def _encode_item(item: Any) -> str:
    return _encode([f"{type(item).__module__}:{type(item).__qualname__}", ItemAdapter(item).asdict()])
