"""Telling the user when log-in forms, captchas or questions about cookies have kept a run from doing its job."""

from collections import Counter

from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.errors import UserError
from sitecrawler.extract.traits import WallKind
from sitecrawler.invocation import Fix, command_line
from sitecrawler.job.records import Lease
from sitecrawler.scheduling.hoststatus import how_to_log_in
from sitecrawler.urls.kinds import SEED
from sitecrawler.urls.parts import site_of

_FEWEST_GATES = 3


class GateCount:
    """Counts such pages, to find a wall that was there from the start. `scheduling` finds later ones."""

    def __init__(self) -> None:
        self._met: Counter[WallKind] = Counter()
        self._site = ""
        self._pages = 0  # that the run got, other than its seeds
        self._open_seeds = self._closed_seeds = self._closed_again = self._bare_seeds = 0

    def note(self, lease: Lease, facts: ResponseFacts) -> None:
        """Called with each URL's final response."""
        is_seed = lease.distance == SEED
        if gate := facts.gate(lease.url):
            self._met[gate] += 1
            self._site = site_of(lease.url)
            self._closed_seeds += is_seed and facts.page is not None
            self._closed_again += lease.previous is not None and lease.previous.has_content
        elif facts.page or facts.status == 304:
            self._open_seeds += is_seed
            self._bare_seeds += is_seed and facts.page is not None and facts.page.traits.is_bare
            self._pages += not is_seed

    def may_hide_a_seed(self, gate: WallKind | None) -> bool:
        """Whether this gate may be what a seed with next to no text shows in a frame."""
        return gate is WallKind.COOKIES and self._bare_seeds > 0 and not self._pages

    def problem(self, *, has_log_in_form: bool) -> UserError | None:
        """Return the error to report if walls kept the run out. A spider that logs in by itself may start at one."""
        no_way_in = self._closed_seeds and not self._open_seeds and not has_log_in_form
        is_in_a_frame = any(map(self.may_hide_a_seed, self._met))
        only_seeds = self._open_seeds and not self._pages and (is_in_a_frame or self._met.total() >= _FEWEST_GATES)
        mostly_lost = self._closed_again >= max(_FEWEST_GATES, self._pages)
        if no_way_in or only_seeds or mostly_lost:
            ((gate, _),) = self._met.most_common(1)
            kept = " The pages that the job has are kept." if self._closed_again else ""
            fix = (
                f"Run it again later with {Fix('DOWNLOAD_DELAY', '2')},"
                f" or with a browser's cookies: {Fix('cookies', 'FILE')}"
            )
            if gate is WallKind.COOKIES:
                fix = f"Answer it yourself: {command_line('login', 'URL')}, then {Fix('cookies', 'FILE')}"
                fix += f" {Fix('refresh', True)}" if is_in_a_frame else ""
            fix = how_to_log_in() if gate is WallKind.LOG_IN else fix
            return UserError(f"{self._site} shows {gate} instead of its pages.{kept}", fix=fix)
        return None
