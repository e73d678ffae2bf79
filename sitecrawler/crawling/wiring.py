"""The one place that builds the parts of a crawl and hands each what it uses."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scrapy import Request, signals
from scrapy.crawler import Crawler

from sitecrawler.browser.browser import Browser
from sitecrawler.browser.values import Actions
from sitecrawler.content.judge import Judge
from sitecrawler.content.lessons import Lessons
from sitecrawler.crawling.attempts import Attempts
from sitecrawler.crawling.comparing import Comparer
from sitecrawler.crawling.files import FileSaver
from sitecrawler.crawling.gates import Gates
from sitecrawler.crawling.hostrequests import HostRequests
from sitecrawler.crawling.judging import Judging
from sitecrawler.crawling.leasing import Leasing, retry_times
from sitecrawler.crawling.lifecycle import Lifecycle
from sitecrawler.crawling.maintemplate import MainTemplate
from sitecrawler.crawling.outgoing import Outgoing
from sitecrawler.crawling.parsing import ResponseParser
from sitecrawler.crawling.recording import Recorder
from sitecrawler.crawling.redirects import Redirects
from sitecrawler.crawling.rendering import Renderer
from sitecrawler.crawling.respond import Receiver
from sitecrawler.crawling.sampling import Sampling
from sitecrawler.crawling.slots import DownloadSlots
from sitecrawler.crawling.walks import Walks
from sitecrawler.extract.pool import ReaderPool
from sitecrawler.frontier import followups, spiderstate
from sitecrawler.frontier.background import Background
from sitecrawler.frontier.committer import Committer
from sitecrawler.frontier.context import KnownUrls, LeasedRequest
from sitecrawler.frontier.downloads import DownloadWatch
from sitecrawler.frontier.driver import Driver
from sitecrawler.frontier.finishing import Finisher
from sitecrawler.frontier.intake import Intake
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.frontier.referers import Referers
from sitecrawler.frontier.requests import RequestCodec
from sitecrawler.frontier.starts import Starts
from sitecrawler.job import notes
from sitecrawler.job.downloads import linking_encoding
from sitecrawler.job.reader import JobReader
from sitecrawler.job.savedpages import saved_pages_after
from sitecrawler.job.stored import stored_source
from sitecrawler.job.writer import JobWriter
from sitecrawler.run import Run
from sitecrawler.scheduling import events
from sitecrawler.scheduling.dispatcher import Dispatcher
from sitecrawler.scheduling.fetch import Fetch
from sitecrawler.scheduling.limits import Limits
from sitecrawler.urls.parts import digest
from sitecrawler.urls.scope import Scope, Skip

if TYPE_CHECKING:
    from sitecrawler.crawling.login import FormLogin

_MOST_READERS = 4
_KNOWN_URLS = 15_000


@dataclass(frozen=True)
class Crawl:
    """The parts that Scrapy's components use. Each component takes its own in `from_crawler`."""

    run: Run
    scope: Scope
    known: KnownUrls
    readers: ReaderPool
    background: Background
    host_requests: HostRequests
    driver: Driver
    intake: Intake
    outgoing: Outgoing
    downloads: DownloadWatch
    finisher: Finisher
    committer: Committer
    lifecycle: Lifecycle
    seed_urls: Callable[[], Iterator[str]]


def crawl_of(crawler: Crawler) -> Crawl:
    crawl: Crawl = crawler.spider._crawl  # type: ignore[union-attr]
    return crawl


def build_crawl(crawler: Crawler, spider: Any, run: Run) -> Crawl:
    settings, config, options, reporter = crawler.settings, run.config, run.config.options, run.reporter
    job, outbox, known = JobReader(run.job), Outbox(), KnownUrls(_KNOWN_URLS)
    leased: dict[Fetch, LeasedRequest] = {}
    background, readers = Background(crawler, reporter), ReaderPool(_MOST_READERS)
    codec, referers, slots = RequestCodec(spider), Referers(settings), DownloadSlots(settings)
    browser = Browser(crawler, Actions(options.wait_for, options.click, options.scroll))
    login, redirects = _form_login(crawler, run, browser), Redirects(settings, spider)
    judge = Judge(lessons := Lessons())
    parser = ResponseParser(settings, readers, config.extraction, judge, login.shows_form if login else None)
    scope = Scope(
        options,
        length_limit=settings.getint("URLLENGTH_LIMIT"),
        logged_in=run.access.logged_in,
        domains=config.domains,
    )
    starts = Starts(config, scope, job, outbox, on_site=run.access.add_site)
    writer, gates = JobWriter(run.job.db, run.job.folder, scope, options), Gates(starts, reporter)
    files = FileSaver(
        run.job.folder,
        options,
        scope,
        readers,
        reporter,
        linking_encoding=lambda key: committer.in_thread(linking_encoding, run.job.db, key),
    )

    def key_of(request: Request) -> int:
        fingerprint = crawler.request_fingerprinter.fingerprint(request)
        return int.from_bytes(fingerprint, signed=True) if len(fingerprint) == 8 else digest(fingerprint)

    def key_of_url(url: str) -> int:
        return key_of(Request(url, meta={"verbatim_url": True}))

    def seed_urls() -> Iterator[str]:
        return starts.seed_urls(key_of_url, walks.opening)

    def skip_rule(fetch: Fetch) -> Skip | None:
        lease = leased[fetch].lease
        # The spider may have logged in since the link was found.
        return Skip.ACTION if scope.would_act(lease.url, lease.hints) else judging.skip_reason(leased[fetch])

    def on_robots(host: int, rules: int, sitemaps: list[Request]) -> None:
        outbox.changes.robots[host] = rules
        for request in sitemaps:
            intake.add(request, None)

    def wake_engine() -> None:
        # Scrapy has no public way to say that a request is ready, and would look again only after 5 s.
        if (slot := crawler.engine._slot) is not None and not background.stopping:
            slot.nextcall.schedule()

    async def join() -> None:
        robots = [settings.getbool("ROBOTSTXT_OBEY"), settings["USER_AGENT"], settings["ROBOTSTXT_USER_AGENT"]]
        seed_keys = [key_of_url(url) for url in seed_urls()]
        await committer.in_thread(writer.join, seed_keys, digest(repr([*scope.describe(), robots])))
        judging.load(await committer.in_thread(writer.learnt))
        sampling.recall(await committer.in_thread(writer.render_rules))

    intake = Intake(
        settings,
        lambda: crawler.stats,
        key_of=key_of,
        wants_any_body=spider.wants_any_body,
        scope=scope,
        starts=starts,
        codec=codec,
        referers=referers,
        outbox=outbox,
        on_work=lambda host, priority: driver.tell(events.WorkFound(host, priority)),
    )
    host_requests = HostRequests(
        settings,
        lambda request: crawler.engine.download_async(request),
        parser,
        http_fallback=starts.http_fallback,
        wants_sitemaps=lambda url: options.sitemap and scope.was_named(url),
        on_robots=on_robots,
        is_logged_in=lambda: scope.logged_in,
        log_in=login.log_in if login else None,
    )
    walks = Walks(config, job, scope, intake, outbox)
    comparer = Comparer(judge, walks, readers, lambda key: committer.in_thread(stored_source, run.job.db, key))
    template = MainTemplate(job, judge.templates, parser, outbox)
    judging = Judging(
        judge, lessons, outbox, template, scope, reporter, cuts=options.traps, read_saved=comparer.read_saved
    )
    sampling = Sampling(lessons, judge, readers, scope, known, outbox)
    dispatcher = Dispatcher(_limits(crawler, run, slots), skip_rule)
    driver: Driver = Driver(dispatcher, leased, outbox, host_requests, background, reporter, wake_engine, walks.skipped)
    renderer = Renderer(
        settings,
        run,
        browser,
        parser,
        sampling=sampling,
        scope=scope,
        driver=driver,
        outbox=outbox,
        background=background,
    )
    finisher = Finisher(driver, outbox, background, reporter)
    attempts = Attempts(
        settings,
        driver,
        parser=parser,
        renderer=renderer,
        comparer=comparer,
        redirects=redirects,
        intake=intake,
        reporter=reporter,
        http_fallback=starts.http_fallback,
    )
    receiver = Receiver(
        spider,
        driver,
        attempts=attempts,
        recorder=Recorder(config.extraction, judging, gates, walks, starts, files, reporter, scope, options.traps),
        redirects=redirects,
        finisher=finisher,
        outbox=outbox,
        known=known,
        background=background,
    )
    state = spiderstate.SpiderState(spider, job.note(notes.SPIDER_STATE), background.fail)
    committer = Committer(
        writer,
        outbox,
        dispatcher,
        driver,
        leasing=Leasing(settings, codec, spider, key_of),
        leased=leased,
        known=known,
        state=state,
        judging=judging,
        reporter=reporter,
        shared=run.job.db.shared,
    )
    lifecycle = Lifecycle(
        crawler,
        run,
        log_in=login.log_in if login else None,
        join=join,
        follow_ups=followups.FollowUps(
            config,
            job.note(notes.FOLLOW_UPS),
            pages_after=lambda position: committer.in_thread(saved_pages_after, run.job.db, position),
            readers=readers,
            intake=intake,
            outbox=outbox,
        ),
        files=files,
        judging=judging,
        comparer=comparer,
        writer=writer,
        committer=committer,
        state=state,
        renderer=renderer,
        readers=readers,
        background=background,
    )
    crawler.signals.connect(finisher.item_scraped, signals.item_scraped)
    crawler.signals.connect(finisher.user_code_failed, signals.item_error)
    crawler.signals.connect(finisher.user_code_failed, signals.spider_error)
    crawler.signals.connect(gates.report, signals.spider_closed)
    crawler.signals.connect(lifecycle.close, signals.engine_stopped)
    return Crawl(
        run=run,
        scope=scope,
        known=known,
        readers=readers,
        background=background,
        host_requests=host_requests,
        driver=driver,
        intake=intake,
        outgoing=Outgoing(slots, referers, files, receiver.on_response, receiver.on_failure, lambda: writer.refreshing),
        downloads=DownloadWatch(driver, intake, finisher, known),
        finisher=finisher,
        committer=committer,
        lifecycle=lifecycle,
        seed_urls=seed_urls,
    )


def _form_login(crawler: Crawler, run: Run, browser: Browser) -> "FormLogin | None":
    if not run.password:
        return None
    from sitecrawler.crawling.login import FormLogin

    url, user = run.config.arguments["login"], run.config.arguments["user"]
    return FormLogin(
        url, user, run.password, run.access, lambda request: crawler.engine.download_async(request), browser
    )


def _limits(crawler: Crawler, run: Run, slots: DownloadSlots) -> Limits:
    settings = crawler.settings
    return Limits(
        total=settings.getint("CONCURRENT_REQUESTS") or math.inf,
        per_host=settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"),
        delay=settings.getfloat("DOWNLOAD_DELAY"),
        slots=slots.limits,
        retries=retry_times(settings),
        patience=run.config.patience,
        held_bytes=settings.getint("RESPONSE_MAX_ACTIVE_SIZE") / 3 or math.inf,
        shared=run.job.db.shared,
        can_log_in=bool(run.config.arguments.get("login")),
    )
