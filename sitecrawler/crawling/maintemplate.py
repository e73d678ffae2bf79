"""The template that the main text leaves out.

It is taken from a job's first pages and then stays as it is, so that each page has one main text, whenever it
is read. Those first pages are read again when the run ends.
"""

from dataclasses import replace

from sitecrawler.content.template import Templates
from sitecrawler.crawling.parsing import ResponseParser
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.job import notes
from sitecrawler.run import Run
from sitecrawler.urls.parts import site_of

_PAGES = 30


class MainTemplate:
    def __init__(self, run: Run, model: Templates, parser: ResponseParser, outbox: Outbox) -> None:
        self._model = model
        self._parser = parser
        self._outbox = outbox
        self._keys = set(run.job.db.recall(notes.TEMPLATE) or ())
        self._sites: dict[str, str] = {}  # a URL of each
        self._pages = _PAGES if run.job.db.recall(notes.TEMPLATE_IS_FINAL) else 0
        if self._pages:
            self._apply()

    def count_page(self, url: str) -> None:
        """Called when the model has learnt from a page with content of its own."""
        if self._pages >= _PAGES:
            return
        self._pages += 1
        self._sites[site_of(url)] = url
        self._keys = {key for each in self._sites.values() for key in self._model.site_wide(each)} or self._keys
        self._outbox.note(notes.TEMPLATE, sorted(self._keys))
        self._outbox.note(notes.TEMPLATE_IS_FINAL, self._pages == _PAGES)
        if self._pages == _PAGES:
            self._apply()

    def _apply(self) -> None:
        if self._parser.extraction.is_main:
            self._parser.extraction = replace(self._parser.extraction, template=frozenset(self._keys))
