"""One run of a crawl: what it was asked to do, and the job that it works on."""

from dataclasses import dataclass, field

from sitecrawler.config.crawlconfig import CrawlConfig
from sitecrawler.job.job import Job
from sitecrawler.net.access import Access
from sitecrawler.reporter import Reporter


@dataclass(frozen=True)
class Run:
    config: CrawlConfig
    job: Job
    access: Access
    reporter: Reporter
    password: str = field(repr=False)  # for `login`
