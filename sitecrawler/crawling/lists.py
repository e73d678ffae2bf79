"""The crawl's side of reading a list in the browser: the host's pace and rules, and saying what is left."""

import asyncio
import time
from collections import Counter

from sitecrawler.browser import installing
from sitecrawler.browser.documents import Ending, ListOutcome, PressRules
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.frontier.driver import Driver
from sitecrawler.invocation import Fix
from sitecrawler.recent import Recent
from sitecrawler.run import Run
from sitecrawler.urls.kinds import SEED

_LARGEST = 16_000_000  # characters of HTML, which keeps a list within the limits on a page
_PRESSES_PER_NOTICE = 100


class Lists:
    def __init__(self, run: Run, driver: Driver) -> None:
        self._settings, self._reporter = run.settings, run.reporter
        self._driver = driver
        self._read_on: Recent[int, str] = Recent(2_000)  # the first URL to show each list
        self._unread: Counter[Ending] = Counter()
        self._notes: dict[Ending, str] = {}

    def rules_for(self, leased: LeasedRequest, *, refuses_cookies: bool) -> PressRules:
        """The browser may call these from another thread, as it does on Windows."""
        loop, fetch, url = asyncio.get_running_loop(), leased.fetch, leased.lease.url
        host = self._driver.dispatcher.host(fetch.host)
        assert host is not None
        is_ours = not leased.request.meta.get("playwright_page_methods")  # or the spider drives the page

        async def book(pause: float | None) -> float | None:
            return host.book_turn(time.monotonic(), pause)

        def is_first_with(digest: int) -> bool:
            self._read_on[digest] = first = self._read_on.get(digest) or url
            return first == url or leased.lease.distance == SEED

        def on_progress(presses: int) -> None:
            if presses % _PRESSES_PER_NOTICE == 0:
                loop.call_soon_threadsafe(
                    self._reporter.terminal.notice, f"{url}: {presses:,} pages of its list so far."
                )

        return PressRules(
            presses_unasked=is_ours,
            refuses_cookies=is_ours and refuses_cookies,
            most_presses=self._settings.getint("LIST_MAX_PRESSES"),
            largest=min(_LARGEST, self._settings.getint("DOWNLOAD_MAXSIZE") // 2 or _LARGEST),
            retries=fetch.retries,
            book_turn=lambda pause: asyncio.wrap_future(asyncio.run_coroutine_threadsafe(book(pause), loop)),
            allows=lambda target: not fetch.obeys_robots or host.robots.allow(target),
            is_first_with=is_first_with,
            on_progress=on_progress,
        )

    def report(self, url: str, outcome: ListOutcome) -> None:
        """Have the summary say that a list goes on. It names the first list for each cause, and counts the others."""
        if (ending := outcome.ending) is None:
            return
        notes, others = self._reporter.notes, self._unread[ending]
        self._unread[ending] += 1
        if others:
            first = self._notes[ending]
            at = next(at for at, note in enumerate(notes) if note.startswith(first))
            notes[at] = f"{first}\n  The same holds for {others:,} more."
        else:
            self._notes[ending] = f"The list at {url} {_explain(outcome)}"
            notes.append(self._notes[ending])


def _explain(outcome: ListOutcome) -> str:
    read, again = f"goes on after page {outcome.presses + 1:,}", Fix("refresh", True)
    return {
        Ending.NO_BROWSER: f"goes on, but only a browser can turn its pages. {installing.FIX}",
        Ending.NOT_RENDERED: f"goes on, but only a browser can turn its pages. Add {Fix('render', 'auto')}",
        Ending.FAILED: f"{read}, but the rest did not load ({outcome.detail}). The next run tries it again.",
        Ending.PRESSES: f"{read}. To read more, add {Fix('LIST_MAX_PRESSES', 'N')} {again}",
        Ending.SCROLLS: f"{read}. To read more, add a larger {Fix('scroll', 'N')} {again}",
        Ending.SIZE: f"{read}, but one page can hold no more. Crawl it in parts, such as by year or by category.",
        Ending.ROBOTS: f"{read}, but the site's robots.txt forbids the rest.",
        Ending.ACTION: (
            f"{read}, but nothing shows that its pager only reads. If it does, add {Fix('actions', 'follow')} {again}"
        ),
    }[outcome.ending or Ending.FAILED]
