"""`scrapy survey`."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError

from sitecrawler.commands._base import reporting_errors
from sitecrawler.terminal import show


class Command(ScrapyCommand):
    def syntax(self) -> str:
        return "URL [--json]"

    def short_desc(self) -> str:
        return "Look at a site before a crawl: robots.txt, sitemaps, technologies, registration"

    def long_desc(self) -> str:
        return (
            "Look at a site before a crawl: its robots.txt, sitemaps, technologies and main list, and whether it"
            " needs a browser. It also asks the domain's registry, and suggests a crawl command."
        )

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print JSON")

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.config.seeds import parse_seed
        from sitecrawler.net.access import Access
        from sitecrawler.spiders.survey.spider import SurveySpider
        from sitecrawler.spiders.survey.summary import describe, suggested_command

        if len(args) != 1:
            raise UsageError
        assert self.crawler_process is not None
        findings: dict[str, Any] = {}
        seed = parse_seed(args[0], "URL")
        self.crawler_process.crawl(SurveySpider, seed=seed, access=Access({}, [seed], self.settings), findings=findings)
        self.crawler_process.start()
        if "registration" not in findings:  # the last part; Scrapy handles Ctrl-C by stopping the spider
            raise KeyboardInterrupt
        findings["command"] = suggested_command(findings)
        show(json.dumps(findings, indent=2) if opts.json else "\n".join(describe(findings)))
        self.exitcode = int("error" in findings["page"])
