"""Scrapy settings. docs/reference.md says what each default is for."""

import os
from importlib.util import find_spec
from typing import Any

from sitecrawler import __version__

# Scrapy's cookie handling would download the Public Suffix List. This makes it use tldextract's own copy.
os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")

BOT_NAME = "sitecrawler"
SPIDER_MODULES = ["sitecrawler.spiders"]
NEWSPIDER_MODULE = "sitecrawler.spiders"
COMMANDS_MODULE = "sitecrawler.commands"

USER_AGENT = f"sitecrawler/{__version__} (a whole-site crawler built on Scrapy)"
ROBOTSTXT_OBEY = True
CONCURRENT_REQUESTS = 100
CONCURRENT_REQUESTS_PER_DOMAIN = 32  # unless the user sets it, each host's pace finds its own number up to this
DOWNLOAD_DELAY_JITTER = 0
DOWNLOAD_TIMEOUT = 30
DOWNLOAD_MAXSIZE = 64 * 1024 * 1024
DOWNLOAD_WARNSIZE = 0
DOWNLOAD_VERIFY_CERTIFICATES = True
COMPRESSION_MAX_ENCODINGS = 2
RESPONSE_MAX_ACTIVE_SIZE = 32 * 1024 * 1024
FILES_MAXSIZE = 2 * 1024**3
HTTPPROXY_AUTH_ENCODING = "utf-8"
RETRY_TIMES = 2
REDIRECT_PRIORITY_ADJUST = 0  # a redirect keeps its depth, so it is near the front of the queue anyway
DOWNLOADER_STATS = False
MEMUSAGE_ENABLED = os.name != "nt" or bool(find_spec("psutil"))  # or it would only warn, at each start
PLAYWRIGHT_MAX_PAGES_PER_CONTEXT = 8
LIST_MAX_PRESSES = 2000

JOB_DATABASE = None
JOB_LEASE_SECONDS = 60
RDAP_SERVER = None
WHOIS_SERVER = None

# Both listen on a port and run Python for whoever connects.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

FEED_MODE = "append"
FEED_EXPORT_ENCODING = "utf-8"
FEED_EXPORTERS = {
    "xlsx": "sitecrawler.outputs.feeds.exporters.WorkbookExporter",
    # Scrapy takes the format of site.warc.gz to be gz.
    **dict.fromkeys(
        ("txt", "md", "epub", "warc", "gz", "sitemap"), "sitecrawler.outputs.feeds.exporters.DocumentExporter"
    ),
}

LOG_LEVEL = "WARNING"
LOG_VERSIONS: list[str] = []
LOG_LEVELS = {
    # What these warn of is recorded as the page's error.
    "scrapy.core.downloader.handlers": "ERROR",
    "scrapy.downloadermiddlewares.httpcompression": "ERROR",
    "scrapy-playwright": "CRITICAL",
    # It warns that RefererMiddleware is off. The crawler sets the header.
    "scrapy.downloadermiddlewares.redirect": "ERROR",
}

# `SiteSpider` merges these into its settings, so a project's own ITEM_PIPELINES adds to them, and
# `scrapy shell` and other spiders keep Scrapy's stock components.
site_spider_components: dict[str, Any] = {
    "SCHEDULER": "sitecrawler.crawling.scheduler.JobScheduler",
    "DUPEFILTER_CLASS": "sitecrawler.frontier.dupefilter.JobDupeFilter",
    "REQUEST_FINGERPRINTER_CLASS": "sitecrawler.frontier.dupefilter.UrlFingerprinter",
    "LOG_FORMATTER": "sitecrawler.extensions.logs.PageLogFormatter",
    "PLAYWRIGHT_BROWSER_PROVIDER": "sitecrawler.browser.finding.FindingBrowserProvider",
    "DOWNLOAD_HANDLERS": {
        "http": "sitecrawler.net.handler.PageDownloadHandler",
        "https": "sitecrawler.net.handler.PageDownloadHandler",
        **dict.fromkeys(("data", "file", "ftp", "s3")),
    },
    "DOWNLOADER_MIDDLEWARES": {
        "sitecrawler.middlewares.fetchstate.FetchStateMiddleware": -1000,  # before any of the user's
        "sitecrawler.middlewares.visitor.VisitorMiddleware": -990,
        "sitecrawler.middlewares.unscheduled.UnscheduledRulesMiddleware": 100,
        "sitecrawler.middlewares.unscheduled.UnscheduledRetryMiddleware": 550,
        "sitecrawler.middlewares.redaction.RedactMiddleware": 585,
        "sitecrawler.middlewares.compression.BoundedCompressionMiddleware": 590,
        "sitecrawler.middlewares.unscheduled.UnscheduledRedirectMiddleware": 600,
        "sitecrawler.middlewares.loggedin.LoggedInMiddleware": 699,
        "sitecrawler.middlewares.access.AccessMiddleware": 700,
        "sitecrawler.middlewares.private.PrivateNetworkMiddleware": 760,
        "sitecrawler.middlewares.redaction.RestoreMiddleware": 770,
        # The crawler and the middlewares above do the work of these.
        "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": None,
        "scrapy.downloadermiddlewares.retry.RetryMiddleware": None,
        "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": None,
        "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
        "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
        "scrapy.downloadermiddlewares.uriuserinfo.UriUserInfoMiddleware": None,
        "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware": None,
        "scrapy.downloadermiddlewares.cookies.CookiesMiddleware": None,
    },
    "SPIDER_MIDDLEWARES": {
        # These drop links unrecorded, or work on each link for what the crawler does once per fetch.
        "scrapy.spidermiddlewares.start.StartSpiderMiddleware": None,
        "scrapy.spidermiddlewares.referer.RefererMiddleware": None,
        "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
        "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
        "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
    },
    "ITEM_PIPELINES": {
        "sitecrawler.pipelines.text.TextFilePipeline": 990,
        "sitecrawler.pipelines.lists.UrlListPipeline": 995,
    },
    "EXTENSIONS": {
        "sitecrawler.extensions.progress.ProgressDisplay": 0,
        "sitecrawler.extensions.feeds.JobFeedExporter": 10,
        "scrapy.extensions.feedexport.FeedExporter": None,
        "scrapy.extensions.telnet.TelnetConsole": None,
        "scrapy.extensions.remote_control.RemoteControl": None,
        "scrapy.extensions.spiderstate.SpiderState": None,  # it keeps a pickle outside the job's transactions
    },
    "FEED_EXPORTERS": {
        **FEED_EXPORTERS,
        "csv": "sitecrawler.outputs.feeds.exporters.SpreadsheetExporter",
        "json": "sitecrawler.outputs.feeds.exporters.JsonExporter",
        **dict.fromkeys(("jsonlines", "jsonl", "jl"), "sitecrawler.outputs.feeds.exporters.JsonLinesExporter"),
        "xml": "sitecrawler.outputs.feeds.exporters.XmlExporter",
    },
}
