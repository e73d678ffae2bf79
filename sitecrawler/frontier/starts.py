"""Where the crawl starts: its seeds, and what the spider's own requests add to the scope."""

from collections.abc import Callable, Iterator

from sitecrawler.config.seeds import Walk
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.job import notes
from sitecrawler.job.reader import JobReader
from sitecrawler.job.records import Lease
from sitecrawler.run import Run
from sitecrawler.urls.kinds import SEED
from sitecrawler.urls.parts import over_http, site_of

_MOST_LOG_IN_PAGES = 10


class Starts:
    """Keeps the scope and the job in step, so that a resumed run has the scope that this one ends with."""

    def __init__(self, run: Run, outbox: Outbox) -> None:
        config, scope, job = run.config, run.scope, JobReader(run.job)
        self._config, self._scope, self._access = config, scope, run.access
        self._job = job
        self._outbox = outbox
        self._own = job.note(notes.STARTS) or []
        self._log_in_pages = job.note(notes.LOG_IN_PAGES) or []
        self._log_ins: set[int] = set()
        self._has_https: set[str] = set()  # of the sites that may fall back
        # The sites of the seeds that were given without a scheme. Credentials never fall back to http.
        self.http_fallback = {site_of(seed.url) for seed in config.seeds if seed.may_use_http and not scope.logged_in}
        scope.logged_in |= bool(job.note(notes.LOGGED_IN))
        for url in [*(seed.url for seed in config.seeds), *self._own]:
            scope.add_seed(url)
        for url in self._own:
            run.access.add_site(url)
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

    def may_fall_back(self, lease: Lease, *, has_answered: bool) -> bool:
        """Whether the URL is a seed without a scheme, whose site has never answered over https."""
        if lease.distance != SEED or not lease.url.startswith("https:"):
            return False
        if (site := site_of(lease.url)) in self.http_fallback and (has_answered or lease.previous):
            self._has_https.add(site)
        return site in self.http_fallback and site not in self._has_https and not lease.referrer

    def add(self, url: str) -> None:
        """The spider's own `start` has asked for this URL."""
        if not self._scope.covers(url):
            self._scope.add_seed(url)
            self._access.add_site(url)
            self._own.append(url)
            self._outbox.note(notes.STARTS, list(self._own))

    def seed_is_folder(self, folder_url: str) -> None:
        self._scope.narrow_to(folder_url)
        self._outbox.note(notes.FOLDERS, list(self._scope.narrowed))

    def logs_in(self) -> None:
        """The spider sends cookies, credentials or a form, so from now on links that change the site are skipped."""
        if not self._scope.logged_in:
            self._scope.logged_in = True
            self._outbox.note(notes.LOGGED_IN, True)

    @property
    def has_log_in_form(self) -> bool:
        """Whether the spider has sent a log-in form of its own in this run."""
        return bool(self._log_ins)

    def repeats_log_in(self, key: int, page: int | None) -> bool:
        """Take note of a log-in form. Returns whether to send it even if an earlier run did: its cookies are gone."""
        self.opens_with(page)
        is_first = key not in self._log_ins
        self._log_ins.add(key)
        return is_first

    def opens_with(self, page: int | None) -> None:
        """Have later runs ask for this page before all others, since it gets the cookies that they need."""
        if page is not None and page not in self._log_in_pages and len(self._log_in_pages) < _MOST_LOG_IN_PAGES:
            self._log_in_pages.append(page)
            self._outbox.note(notes.LOG_IN_PAGES, list(self._log_in_pages))
