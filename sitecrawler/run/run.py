"""Opening a run. Everything that can be refused is refused here, before the job or a feed is changed."""

from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from scrapy.settings import BaseSettings

from sitecrawler.access.access import Access
from sitecrawler.access.userfiles import read_seeds
from sitecrawler.config.settingcheck import check_settings
from sitecrawler.errors import ArgumentError, UserError
from sitecrawler.extract.fields import check_css
from sitecrawler.extract.pool import ReaderPool
from sitecrawler.job.job import Job
from sitecrawler.job.progress import AbandonedError
from sitecrawler.job.recipe import Recipe
from sitecrawler.outputs.feedcheck import check_feeds
from sitecrawler.outputs.feedfiles import FeedFiles
from sitecrawler.policy.options import FIELD_PREFIX, REMEMBERED, parse_options
from sitecrawler.policy.scope import Scope
from sitecrawler.policy.seeds import parse_seed
from sitecrawler.policy.urls import site_of
from sitecrawler.run import memory
from sitecrawler.terminal import Terminal

_MOST_READERS = 4


class Run:
    """The arguments of one run, its open job, and what there is to tell the user at the end."""

    def __init__(
        self,
        settings: BaseSettings,
        arguments: Mapping[str, str],
        *,
        yielding: Container[str] = (),
        spider: str,
        start_urls: Iterable[str] = (),
        domains: Iterable[str] = (),
        needs_seed: bool = True,
    ) -> None:
        """`yielding` names the arguments that are only defaults, and give way to what the job remembers."""
        self.settings, self.spider_name = settings, spider
        self.terminal = Terminal(quiet=not settings.getbool("LOG_ENABLED"))
        self.notes: list[str] = []
        self.problems: list[UserError] = []  # each makes the exit status 1
        self.broken = False  # the job can no longer be written
        self.kept = 0  # stored pages that a failure was not allowed to replace
        self.interrupted = False
        self.written: list[str] = []
        self._own_seed = parse_seed(arguments["seed"]) if arguments.get("seed") else None
        self._listed = read_seeds(arguments["seeds"]) if arguments.get("seeds") else []
        if not self._own_seed and not self._listed:
            self._listed = [parse_seed(url, "start_urls") for url in start_urls]
        given = [self._own_seed, *self._listed] if self._own_seed else self._listed
        check_settings(settings)
        self.job = Job(Path(settings.get("JOBDIR") or memory.new_folder(given)), memory.server_of(settings))
        self.job.db.on_wait = self.terminal.say
        try:
            recipe = self._check(arguments, yielding, needs_seed)
            self._begin(recipe)
            self._set_scope(domains)
        except BaseException:
            self.job.close()
            raise
        settings.set("JOBDIR", str(self.job.folder), "cmdline")
        self.readers = ReaderPool(_MOST_READERS)

    def _check(self, arguments: Mapping[str, str], yielding: Container[str], needs_seed: bool) -> Recipe:
        """Join the command with what the job remembers, changing nothing on disk."""
        job, settings, spider = self.job, self.settings, self.spider_name
        if job.folder.exists():
            job.lock()
        exists = self.resumed = job.exists()
        if not exists or job.db.shared:
            job.check_folder_is_free()
        recipe = Recipe.load(job.db) if exists else Recipe()
        seed = self._own_seed or (parse_seed(recipe.seed) if recipe.seed else None)
        listed = self._listed or [parse_seed(text) for text in recipe.seeds]
        self.seeds = [seed, *listed] if seed else listed
        if needs_seed and not self.seeds:
            raise ArgumentError(
                f"There is no job in {job.folder} to resume, and no seed."
                if settings.get("JOBDIR")
                else "No seed was given.",
                fix="Say where to start: -a seed=https://example.com",
            )
        self.access = Access(arguments, self.seeds)
        memory.check_same_job(recipe, job.folder, spider=spider, seed=self._own_seed, access=self.access)
        memory.merge_settings(recipe, settings, job.folder)
        kept = {name: value for name, value in arguments.items() if name in REMEMBERED or name.startswith(FIELD_PREFIX)}
        recipe.update_arguments({n: v for n, v in kept.items() if not (n in yielding and n in recipe.arguments)})
        self.extraction = recipe.extraction()
        self.options = parse_options(
            {**arguments, **recipe.arguments},
            depth_limit=settings.getint("DEPTH_LIMIT"),
            walks_only=bool(self.seeds) and all(seed.walk for seed in self.seeds),
        )
        for name in ("wait_for", "click"):
            if selector := recipe.arguments.get(name):
                check_css(name, selector)
        self.feed_files = FeedFiles(job, self.notes, exists=exists)
        extended = spider != "site" or not all(
            str(name).startswith("sitecrawler.") for name in settings["ITEM_PIPELINES"]
        )
        check_feeds(settings, self.feed_files, list(self.extraction.fields), extended=extended)
        recipe.spider, recipe.needs = spider, self.access.kinds()
        recipe.seed, recipe.seeds = recipe.seed or (seed.text if seed else None), [each.text for each in listed]
        return recipe

    def _begin(self, recipe: Recipe) -> None:
        job = self.job
        job.lock()
        if not self.resumed:
            job.create()
        if job.db.shared:
            job.mark_shared()
        job.db.measure_limits()
        recipe.save(job.db)

    def _set_scope(self, domains: Iterable[str]) -> None:
        job, settings = self.job, self.settings
        self.http_fallback = {site_of(s.url) for s in self.seeds if s.may_use_http and not self.access.logged_in}
        self.scope = Scope(
            self.options,
            depth_limit=settings.getint("DEPTH_LIMIT"),
            length_limit=settings.getint("URLLENGTH_LIMIT"),
            logged_in=self.access.logged_in,
            domains=domains,
        )
        self.own_starts: list[str] = job.db.recall("starts") or []
        for url in [*(each.url for each in self.seeds), *self.own_starts]:
            self.scope.add_seed(url)
        for url in job.db.recall("folders") or ():
            self.scope.narrow_to(url)

    def note(self, message: str) -> None:
        """Say something in the summary, once."""
        if message not in self.notes:
            self.notes.append(message)

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """Around the writing of derived files: a failure is reported, and the other files are still written."""
        try:
            yield
        except UserError as error:
            if not any(str(error) == str(problem) for problem in self.problems):
                self.problems.append(error)
        except AbandonedError:
            pass

    def close(self) -> None:
        self.readers.close()
        self.job.close()
