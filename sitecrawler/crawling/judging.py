"""Applying what the crawl has learnt about a site's content to the URLs that it has yet to fetch."""

from sitecrawler.crawling.parsing import ParsedResponse
from sitecrawler.job.records import Lease
from sitecrawler.policy.hints import Hint
from sitecrawler.policy.options import Options
from sitecrawler.policy.scope import Skip
from sitecrawler.policy.traps import TrapWatch

_NOTHING_NEW = Hint.NOTHING_NEW.value


class Judge:
    def __init__(self, options: Options) -> None:
        self._cuts_traps = options.traps
        self._traps = TrapWatch()

    def take_note(self, lease: Lease, parsed: ParsedResponse) -> int:
        """Learn from a URL's final response. Returns the hints that all its links get."""
        if parsed.page:
            return _NOTHING_NEW if self._traps.is_barren(lease.url, parsed.page.marks, lease.referrer) else 0
        return lease.hints & _NOTHING_NEW if parsed.redirect else 0

    def skip_reason(self, lease: Lease) -> Skip | None:
        """Asked just before the URL is sent."""
        may_be_trap = lease.hints & _NOTHING_NEW and self._cuts_traps and not lease.previous
        return Skip.TRAP if may_be_trap and self._traps.is_exhausted(lease.url) else None
