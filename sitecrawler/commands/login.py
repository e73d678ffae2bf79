"""`scrapy login`."""

import asyncio
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError

from sitecrawler.commands._base import reporting_errors
from sitecrawler.errors import ArgumentError, UserError
from sitecrawler.invocation import Fix, command_line
from sitecrawler.terminal import Terminal


class Command(ScrapyCommand):
    requires_crawler_process = False

    def syntax(self) -> str:
        return "URL [-o FILE]"

    def short_desc(self) -> str:
        return "Log in by hand in a browser window, and save the session for a crawl"

    def long_desc(self) -> str:
        return (
            "Open URL in a browser window. Log in there, then press Enter here. The session is saved in a file,"
            " which a crawl takes as its argument cookies."
        )

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-o", "--output", metavar="FILE", default="cookies.json", help="the file to write (cookies.json)"
        )
        parser.add_argument("--proxy", metavar="URL", default="", help="the proxy that the crawl will use")

    @reporting_errors
    def run(self, args: list[str], opts: Namespace) -> None:
        from sitecrawler.browser.documents import route_to
        from sitecrawler.browser.login.manual import log_in_by_hand, save_privately
        from sitecrawler.config.seeds import parse_seed
        from sitecrawler.net.access import Access
        from sitecrawler.urls.parts import origin_of

        if len(args) != 1:
            raise UsageError
        assert self.settings is not None
        seed, path, terminal = parse_seed(args[0], "URL"), Path(opts.output).expanduser(), Terminal()
        if (path.exists() and not path.is_file()) or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise ArgumentError(f"Cannot write {path}.", fix="Give -o a file in a folder that exists.")
        route = route_to(seed.url, Access({"proxy": opts.proxy}, [seed], self.settings))
        options = self.settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS")
        state = asyncio.run(log_in_by_hand(seed.url, route, options, terminal))
        if not (state["cookies"] or state["origins"]):
            raise UserError(
                "The site left no cookies, so nothing was saved.", fix="Finish logging in, then press Enter."
            )
        save_privately(state, path.resolve())
        terminal.say(f"Saved the session in {path}. Keep it as secret as a password.")
        crawl = command_line("crawl", "site", Fix("seed", f"{origin_of(seed.url)}/"), Fix("cookies", path))
        terminal.say(f"To crawl with it: {crawl}")
