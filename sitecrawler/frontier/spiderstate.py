"""`spider.state`, kept as JSON in the same transactions as the pages."""

import json

from sitecrawler.errors import UserError
from sitecrawler.frontier.context import RuleSpider
from sitecrawler.frontier.requests import check_json
from sitecrawler.job import notes
from sitecrawler.job.records import Changes
from sitecrawler.run import Run


class SpiderState:
    def __init__(self, run: Run, spider: RuleSpider) -> None:
        stored = run.job.db.recall(notes.SPIDER_STATE)
        self._spider = spider
        self._on_error = run.background.fail
        self._stored = json.dumps(stored or {})
        spider.state = stored or {}

    @property
    def is_in_use(self) -> bool:
        return bool(self._spider.state)

    def add_to(self, changes: Changes) -> None:
        """Add the state to these changes if it differs from the stored one. If it cannot be stored, nor can they."""
        if not self.is_in_use and self._stored == "{}":
            return
        try:
            check_json(self._spider.state, "The spider's state cannot be stored: state")
        except UserError as error:
            changes.finished.clear()
            changes.items.clear()
            self._on_error(error)
            return
        if (state := json.dumps(self._spider.state)) != self._stored:
            self._stored, changes.notes[notes.SPIDER_STATE] = state, json.loads(state)
