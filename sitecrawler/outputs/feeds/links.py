"""The rows of `export --links`: one for each link, frame, image, script and style sheet of each saved page."""

from collections.abc import Iterator
from typing import Any

from sitecrawler.extract.references import references_of
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.scratch import scratch_database
from sitecrawler.outputs.parsing import parse_pages
from sitecrawler.outputs.urlindex import Route, UrlIndex
from sitecrawler.reporter import Reporter
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.responses import Outcome

LINK_COLUMNS = ("source", "target", "text", "rel", "kind", "outcome", "status")


def link_rows(job: JobReader, reporter: Reporter) -> Iterator[dict[str, Any]]:
    total = job.counts()[Outcome.SAVED]
    with scratch_database() as scratch:
        index = UrlIndex(scratch, job)
        if unreadable := job.audit.unreadable_count():
            reporter.note(f"Links are not listed for the pages that could not be read: {unreadable:,}.")
        for done, (page, references) in enumerate(parse_pages(job.pages(text=False), references_of)):
            reporter.progress("Listing the links", done, total)
            if references is None:
                reporter.note("Some pages were too complex to read again, so their links are not listed.")
            for target, text, rel, kind in references or ():
                values = (page.url, target, text, rel, kind.value, *_outcome_and_status(index.route(target)))
                yield dict(zip(LINK_COLUMNS, values, strict=True))


def _outcome_and_status(route: Route) -> tuple[str | None, int | None]:
    """A redirect to a failure is a broken link, and a check asks how a link ends. Other redirects show as such."""
    first, last = route.first, route.last
    if first is None:
        return None, None
    was_checked = first.kind == Kind.CHECK and last is not None and last.status is not None
    shown = last if last and (route.is_broken or was_checked) else first
    if shown.outcome == Outcome.SAVED and shown.redirect_to:
        return Outcome.REDIRECT.value, shown.status
    return "unreadable" if shown.is_unreadable else shown.outcome, shown.status
