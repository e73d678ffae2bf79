"""Where the crawl starts: its seeds, and what the spider's own requests add to the scope."""

from collections.abc import Callable, Iterator

from sitecrawler.config.crawlconfig import CrawlConfig
from sitecrawler.config.seeds import Walk
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.job import notes
from sitecrawler.job.reader import JobReader
from sitecrawler.urls.parts import over_http, site_of
from sitecrawler.urls.scope import Scope

_MOST_LOG_IN_PAGES = 10


class Starts:
    """Keeps the scope and the job in step, so that a resumed run has the scope that this one ends with."""

    def __init__(
        self, config: CrawlConfig, scope: Scope, job: JobReader, outbox: Outbox, on_site: Callable[[str], None]
    ) -> None:
        self._config = config
        self._scope = scope
        self._job = job
        self._outbox = outbox
        self._on_site = on_site
        self._own: list[str] = job.note(notes.STARTS) or []
        self._log_in_pages: list[int] = job.note(notes.LOG_IN_PAGES) or []
        self._log_ins: set[int] = set()
        # The sites of the seeds that were given without a scheme. Credentials never fall back to http.
        self.http_fallback = {site_of(seed.url) for seed in config.seeds if seed.may_use_http and not scope.logged_in}
        scope.logged_in |= bool(job.note(notes.LOGGED_IN))
        for url in [*(seed.url for seed in config.seeds), *self._own]:
            scope.add_seed(url)
        for url in self._own:
            on_site(url)
        for url in job.note(notes.FOLDERS) or ():
            scope.narrow_to(url)

    def seed_urls(self, key_of: Callable[[str], int], opening: Callable[[Walk], Iterator[str]]) -> Iterator[str]:
        """A seed without a scheme starts over https, unless the job has found that only http answers."""
        by_http_key = {
            key_of(over_http(seed.url)): seed
            for seed in self._config.seeds
            if seed.may_use_http and site_of(seed.url) in self.http_fallback and self._config.resumed
        }
        settled = {by_http_key[key] for key in self._job.answered(list(by_http_key))}
        for seed in self._config.seeds:
            for url in opening(seed.walk) if seed.walk else [seed.url]:
                yield over_http(url) if seed in settled else url

    def add(self, url: str) -> None:
        """The spider's own `start` has asked for this URL."""
        if not self._scope.covers(url):
            self._scope.add_seed(url)
            self._on_site(url)
            self._own.append(url)
            self._outbox.changes.notes[notes.STARTS] = list(self._own)

    def seed_is_folder(self, folder_url: str) -> None:
        self._scope.narrow_to(folder_url)
        self._outbox.changes.notes[notes.FOLDERS] = list(self._scope.narrowed)

    def logs_in(self) -> None:
        """The spider sends cookies, credentials or a form, so from now on links that change the site are skipped."""
        if not self._scope.logged_in:
            self._scope.logged_in = self._outbox.changes.notes[notes.LOGGED_IN] = True

    @property
    def has_log_in_form(self) -> bool:
        """Whether the spider has sent a log-in form of its own in this run."""
        return bool(self._log_ins)

    def repeats_log_in(self, key: int, page: int | None) -> bool:
        """Take note of a log-in form. Returns whether to send it even if an earlier run did: its cookies are gone."""
        if page is not None and page not in self._log_in_pages and len(self._log_in_pages) < _MOST_LOG_IN_PAGES:
            self._log_in_pages.append(page)
            self._outbox.changes.notes[notes.LOG_IN_PAGES] = list(self._log_in_pages)
        is_first = key not in self._log_ins
        self._log_ins.add(key)
        return is_first
