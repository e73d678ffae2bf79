"""Holding one host's responses until they are known to be the pages' own, and acting on what a probe shows."""

from collections.abc import Callable

from sitecrawler.scheduling import events
from sitecrawler.scheduling.actions import Action, Notice, RecordProbeUrl
from sitecrawler.scheduling.health import Health, ReleasePlan
from sitecrawler.scheduling.hoststatus import HostStatus
from sitecrawler.scheduling.states import Fetch, HostState
from sitecrawler.scheduling.throttle import SHORT_WAIT, ClosedFolders, Limits, Throttle

_MOST_THROTTLES = 5  # for one URL; a further Retry-After counts as its failure
_WIDEST_WINDOW = 8


class HeldResponses:
    """`release` is called once for each response, with whether it is trusted. If not, its URL is to be sent again."""

    def __init__(
        self,
        status: HostStatus,
        throttle: Throttle,
        limits: Limits,
        actions: list[Action],
        release: Callable[[Fetch, bool], None],
    ) -> None:
        self.health = Health()
        self.closed_folders = ClosedFolders()
        self.told_to_wait: list[Fetch] = []  # held until a probe shows whether their Retry-After is for the whole host
        self._status, self._throttle, self._limits = status, throttle, limits
        self._actions, self._release = actions, release
        self._probe_signatures: dict[Fetch, int] = {}  # of held pages that can serve as probe URLs once trusted

    def add(self, event: events.Parsed, now: float, *, hurry: bool) -> None:
        """Take in a response. With `hurry`, one that gives no cause for doubt does not wait for later ones."""
        fetch, signature, throttle = event.fetch, event.signature, self._throttle
        if not event.failed:
            self.closed_folders.page_answered()
        if event.can_probe and not signature.alarming:
            self._probe_signatures[fetch] = signature.value
        if self._status.state is HostState.GIVEN_UP:
            self._apply(ReleasePlan(discarded=[fetch]))
        elif fetch.retry_after is not None and not fetch.patient:
            if fetch.retry_after <= SHORT_WAIT:
                self._status.obey_retry_after(fetch.retry_after, now)
            self._apply(ReleasePlan([fetch]))
        elif fetch.retry_after is not None and fetch.throttles < _MOST_THROTTLES:
            self._obey_or_probe(fetch, fetch.retry_after, now)
        else:
            # After the first response of a wall, this many earlier requests can still bring their pages.
            window = 1 if throttle.delay else min(throttle.pace.recent_limit, _WIDEST_WINDOW)
            will_retry = event.failed and fetch.retries > fetch.failures
            hurry = hurry or event.is_asset
            self._apply(self.health.hold(fetch, signature, window, will_retry=will_retry, hurry=hurry))

    def settle(self, *, more_to_send: bool, arriving: bool, hurry: bool) -> None:
        """Release what need not wait any longer, and make a probe due if only that can decide on the rest."""
        status = self._status
        if status.state is not HostState.OPEN:
            if hurry or status.state is HostState.PAUSED:
                self._apply(self.health.release_unsuspected())
        elif self.told_to_wait:
            status.move(HostState.PROBE_DUE)
        else:
            self._apply(plan := self.health.settle(more_to_send=more_to_send, arriving=arriving, hurry=hurry))
            if plan.needs_probe:
                status.move(HostState.PROBE_DUE)

    def release_all(self) -> None:
        """Stop holding responses. Those that are in doubt are thrown away."""
        told, self.told_to_wait = self.told_to_wait, []
        self._apply(self.health.stop_holding())
        self._apply(ReleasePlan(discarded=told))

    def probe_answered(self, event: events.ProbeAnswered, now: float) -> None:
        """Release the held responses as the probe has shown them to be, and open or pause the host."""
        status, was_down = self._status, self.health.outage is not None
        self._apply(self.health.probed(event.signature))
        if self.health.probes_again:
            status.move(HostState.PROBE_DUE)
            return
        told, self.told_to_wait = self.told_to_wait, []
        if self.health.outage is None:
            if was_down and status.state is not HostState.CHECKING_LOG_IN:
                self._actions.append(Notice(f"{status.site} answers again."))
            status.move(HostState.OPEN)
            for fetch in told:
                self._postpone_alone(fetch, now)
            return
        wait = max([event.retry_after or 0, *(fetch.not_before - now for fetch in told)])
        if wait > 0:
            status.obey_retry_after(wait, now)
        self._apply(ReleasePlan(discarded=told))
        if event.signature.log_in and self._limits.can_log_in:
            status.log_in()
            return
        if not was_down and wait <= 0:
            what = event.description
            self._actions.append(Notice(f"{status.site} is down or is blocking the crawl ({what}). Waiting for it."))
        status.back_off(event.description, now, log_in=event.signature.log_in and event.signature.is_gate)

    def _obey_or_probe(self, fetch: Fetch, seconds: float, now: float) -> None:
        """After a Retry-After, pause the host, or hold the response until a probe shows whether others work."""
        fetch.throttles += 1
        fetch.not_before = now + seconds
        is_cheap = seconds <= SHORT_WAIT and fetch.throttles == 1
        is_paused = self._throttle.paused_until >= now + seconds / 2
        if is_cheap or is_paused or not self.health.probe_urls or not self.closed_folders.may_be_closed(fetch.url):
            self._status.obey_retry_after(seconds, now)
            self._apply(ReleasePlan(discarded=[fetch]))
        else:
            self.told_to_wait.append(fetch)

    def _postpone_alone(self, fetch: Fetch, now: float) -> None:
        """The host is up, so only this URL waits. It fails if that would take too long or has not helped."""
        self.closed_folders.close(fetch.url, fetch.not_before)
        if fetch.not_before - now > self._limits.patience or fetch.throttles > fetch.retries:
            fetch.failures = fetch.retries
            self._apply(ReleasePlan([fetch]))
        else:
            self._apply(ReleasePlan(discarded=[fetch]))

    def _apply(self, plan: ReleasePlan) -> None:
        health = self.health
        for fetch in plan.trusted:
            if (signature := self._probe_signatures.pop(fetch, None)) is not None:
                if not health.probe_urls:
                    self._actions.append(RecordProbeUrl(fetch.host, fetch.url, signature))
                health.add_probe_url(fetch.url, signature)
            health.forget(fetch)
            self._release(fetch, True)
        for fetch in plan.discarded:
            self._probe_signatures.pop(fetch, None)
            health.forget(fetch)
            self._release(fetch, False)
