"""The one place that builds the parts of a crawl. Each is handed only parts that were built before it."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.browser.browser import Browser
from sitecrawler.browser.documents import Actions
from sitecrawler.content.judge import Judge
from sitecrawler.content.memory import SiteMemory
from sitecrawler.crawling.comparing import Comparer
from sitecrawler.crawling.detours import Detours
from sitecrawler.crawling.errands import Errands
from sitecrawler.crawling.files import FileSaver
from sitecrawler.crawling.hostrequests import HostRequests
from sitecrawler.crawling.learning import Learning
from sitecrawler.crawling.lifecycle import Lifecycle
from sitecrawler.crawling.outgoing import Outgoing, retry_times
from sitecrawler.crawling.parsing import ResponseParser
from sitecrawler.crawling.redirects import RedirectRules
from sitecrawler.crawling.rendering import Renderer
from sitecrawler.crawling.respond import Responder
from sitecrawler.crawling.routes import Routes
from sitecrawler.crawling.rows import RowFinder
from sitecrawler.crawling.sheets import SheetFetcher
from sitecrawler.crawling.spideroutput import SpiderOutput
from sitecrawler.crawling.walks import Walks
from sitecrawler.frontier.committer import Committer
from sitecrawler.frontier.context import RuleSpider
from sitecrawler.frontier.downloads import DownloadWatch
from sitecrawler.frontier.driver import Driver
from sitecrawler.frontier.fieldlinks import FieldLinks
from sitecrawler.frontier.finishing import Finisher
from sitecrawler.frontier.followups import FollowUps
from sitecrawler.frontier.intake import Intake
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.job.writer import JobWriter
from sitecrawler.net.slots import DownloadSlots
from sitecrawler.run import Run
from sitecrawler.scheduling.throttle import Limits

if TYPE_CHECKING:
    from sitecrawler.crawling.login import FormLogin


@dataclass(frozen=True)
class Crawl:
    """The parts that Scrapy's components use. Each component takes its own in `from_crawler`."""

    run: Run
    intake: Intake
    walks: Walks
    host_requests: HostRequests
    driver: Driver
    outgoing: Outgoing
    downloads: DownloadWatch
    sheets: SheetFetcher
    finisher: Finisher
    lifecycle: Lifecycle


def crawl_of(crawler: Crawler) -> Crawl:
    crawl: Crawl = crawler.spider._crawl  # type: ignore[union-attr]
    return crawl


def build_crawl(run: Run, spider: RuleSpider) -> Crawl:
    options, outbox, judge = run.config.options, Outbox(), Judge(SiteMemory())
    writer = JobWriter(run.job.db, run.job.folder, run.scope, options)
    browser = Browser(run.crawler, Actions(options.wait_for, options.click, options.scroll))
    login = _form_login(run, browser)

    # From a link to the job, and from the job to the downloader.
    intake = Intake(run, spider, outbox)
    walks = Walks(run, intake)
    parser = ResponseParser(run, judge, login.shows_form if login else None)
    learning = Learning(run, judge, parser, outbox)
    host_requests = HostRequests(run, parser, intake, login.log_in if login else None)
    routes = Routes(run, browser)
    driver = Driver(
        run,
        _limits(run),
        outbox,
        ask_host=host_requests.ask,
        skip_reason=lambda leased: routes.skip_reason(leased.lease) or learning.skip_reason(leased),
        on_skip=walks.advance,
    )

    # From a response to its result.
    finisher, files, comparer = Finisher(run, driver, outbox), FileSaver(run), Comparer(run, judge)
    renderer = Renderer(run, browser, parser, judge, driver, intake)
    redirects = RedirectRules.of(run.settings, spider)
    errands = Errands(run, host_requests, driver)
    responder = Responder(
        run,
        intake,
        driver,
        finisher,
        redirects,
        parser,
        renderer,
        comparer,
        learning,
        walks,
        files,
        sheets := SheetFetcher(run, errands, parser, outbox),
        routes,
        Detours(run, errands, outbox),
        rows := RowFinder(run, parser, outbox),
        SpiderOutput(spider, redirects, outbox),
    )
    outgoing = Outgoing(run, spider, intake, files, writer, responder.on_response, responder.on_failure)
    committer = Committer(run, spider, writer, outbox, driver, learning, outgoing.take)
    follow_ups = FollowUps(run, intake, FieldLinks(run, rows.extraction), committer)
    lifecycle = Lifecycle(responder, committer, follow_ups, login.log_in if login else None)

    connect = run.crawler.signals.connect
    connect(finisher.item_scraped, signals.item_scraped)
    connect(finisher.user_code_failed, signals.item_error)
    connect(finisher.user_code_failed, signals.spider_error)
    connect(lifecycle.report_walls, signals.spider_closed)
    connect(lifecycle.report_paces, signals.spider_closed)
    connect(lifecycle.close, signals.engine_stopped)
    downloads = DownloadWatch(driver, intake, finisher)
    return Crawl(run, intake, walks, host_requests, driver, outgoing, downloads, sheets, finisher, lifecycle)


def _form_login(run: Run, browser: Browser) -> "FormLogin | None":
    if not run.password:
        return None
    from sitecrawler.crawling.login import FormLogin  # few runs need it, and it loads much

    url, user = run.config.arguments["login"], run.config.arguments["user"]
    return FormLogin(url, user, run.password, run.access, run.download, browser)


def _limits(run: Run) -> Limits:
    settings, slots = run.settings, DownloadSlots(run.settings)
    return Limits(
        total=settings.getint("CONCURRENT_REQUESTS") or math.inf,
        per_host=slots.most,
        is_fixed=slots.is_chosen,
        delay=settings.getfloat("DOWNLOAD_DELAY"),
        slots=slots.limits,
        retries=retry_times(settings),
        patience=run.config.patience,
        held_bytes=settings.getint("RESPONSE_MAX_ACTIVE_SIZE") / 3 or math.inf,
        shared=run.job.db.shared,
        can_log_in=bool(run.config.arguments.get("login")),
    )
