"""Opening a job for a run. Everything that can be refused is refused here, before the job or a feed is changed."""

from dataclasses import replace
from pathlib import Path

from scrapy.crawler import Crawler

from sitecrawler.config import remembering
from sitecrawler.config.crawlconfig import CrawlConfig, Given, read_config
from sitecrawler.config.folders import new_folder
from sitecrawler.config.remembering import SavedConfig
from sitecrawler.config.seeds import Seed, parse_seed
from sitecrawler.config.settingcheck import check_handlers_save_files, check_settings, keep_contracts
from sitecrawler.errors import ArgumentError
from sitecrawler.invocation import Fix, options
from sitecrawler.job import notes
from sitecrawler.job.job import Job
from sitecrawler.net.access import Access
from sitecrawler.outputs.feeds.files import FeedFiles
from sitecrawler.outputs.feeds.options import check_feeds
from sitecrawler.reporter import Reporter
from sitecrawler.run import Run
from sitecrawler.terminal import Terminal


def open_run(given: Given, crawler: Crawler) -> Run:
    settings = crawler.settings
    check_settings(settings)
    keep_contracts(settings)
    reporter = Reporter(Terminal(quiet=not settings.getbool("LOG_ENABLED")))
    job = Job(Path(settings.get("JOBDIR") or new_folder(given.seeds)), remembering.server_of(settings))
    job.db.on_wait = reporter.terminal.say
    try:
        if job.folder.exists():
            job.lock()
        resumed = job.exists()
        if not resumed or job.db.shared:
            job.check_folder_is_free()
        saved = SavedConfig.load(job.db) if resumed else SavedConfig()
        config = read_config(given, saved, settings, job.folder, resumed=resumed)
        if config.options.files or config.options.download or config.options.mirror:
            check_handlers_save_files(settings)
        access = Access(config.arguments, config.seeds, settings)
        remembering.check_same_access(access.lacks(saved.needs), job.folder)
        saved.needs = access.kinds()
        own_pipelines = [name for name in settings["ITEM_PIPELINES"] if not str(name).startswith("sitecrawler.")]
        files = FeedFiles(job, reporter, exists=resumed)
        check_feeds(settings, files, config.arguments, extended=given.spider != "site" or bool(own_pipelines))
        password = _password(config)
        job.lock()
        if not resumed:
            job.create()
        if job.db.shared:
            job.mark_shared()
        access.redactor.salt = str(job.db.recall(notes.IDENTITY))
        if access.logged_in:
            config = replace(config, seeds=[_redacted(seed, access) for seed in config.seeds])
            saved.seed = saved.seed and access.redactor.redact_text(saved.seed)
            saved.seeds = [seed.text for seed in config.seeds[len(config.seeds) - len(saved.seeds) :]]
        saved.save(job.db)
    except BaseException:
        job.close()
        raise
    settings.set("JOBDIR", str(job.folder), "cmdline")
    return Run(crawler, config, job, access, reporter, password)


def _redacted(seed: Seed, access: Access) -> Seed:
    """A seed that was copied from a logged-in browser may hold the session's ID."""
    access.note_session(seed.url)
    text = access.redactor.redact_text(seed.text)
    return seed if text == seed.text else replace(parse_seed(text), login=seed.login)


def _password(config: CrawlConfig) -> str:
    login, user = config.arguments.get("login"), config.arguments.get("user")
    if bool(login) != bool(user):
        raise ArgumentError(
            "login and user go together.", fix=f"Give {options(Fix('login', 'URL'), Fix('user', 'NAME'))}"
        )
    if not user:
        return ""
    from sitecrawler.net.login.password import ask_password

    return ask_password(user)
