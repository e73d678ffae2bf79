"""Whether a host is up: which of its responses to trust, and when only a probe can tell."""

from collections.abc import Sequence
from typing import NamedTuple

from sitecrawler.scheduling.fetch import Fetch
from sitecrawler.scheduling.walls import Signature, WallDetector


class Verdict(NamedTuple):
    trusted: Sequence[Fetch] = ()
    blamed: Sequence[Fetch] = ()  # these got the host's wall or outage instead of their page
    needs_probe: bool = False


class Health:
    def __init__(self) -> None:
        # Pages that have answered, each with its signature. The first is the one to probe next.
        self.probe_urls: list[tuple[str, int]] = []
        self.outage: Signature | None = None  # what the host answers while it is down
        self.probes_again = False  # the last probe has not settled it
        self.recoveries = 0
        self._first: tuple[str, int] | None = None
        self._detector: WallDetector[Fetch] = WallDetector()
        self._will_retry: set[Fetch] = set()

    @property
    def held(self) -> list[Fetch]:
        return self._detector.waiting()

    def is_holding(self) -> bool:
        return bool(self._detector)

    def hold(self, fetch: Fetch, signature: Signature, window: int, *, will_retry: bool, hurry: bool) -> Verdict:
        """Take in a response. With `hurry`, one that gives no cause for doubt is trusted at once."""
        sent_in_outage = fetch.recoveries < self.recoveries
        if (self.outage and signature.resembles(self.outage)) or (sent_in_outage and signature.alarming):
            return Verdict(blamed=[fetch])
        # If the probe URL normally gives this same response, probing cannot show an outage.
        if (hurry and not signature.alarming) or (self.probe_urls and self.probe_urls[0][1] == signature.value):
            return Verdict([fetch])
        if will_retry:
            self._will_retry.add(fetch)
        return Verdict(self._detector.add(fetch, signature, fetch.order, window))

    def settle(self, *, more_to_send: bool, arriving: bool, hurry: bool) -> Verdict:
        """Decide on the held responses if no later ones will, or if there is no room to wait for those."""
        detector, trusted = self._detector, []
        if not detector.has_run():
            if more_to_send and not hurry:
                return Verdict()
            trusted = detector.release_unremarkable()
            if not detector or arriving or more_to_send:
                return Verdict(trusted)
        # A failure that will be retried needs no probe, because its last attempt gets one.
        harmless = not detector.has_run() and (detector.ends_well() or self._will_retry.issuperset(self.held))
        if harmless or not self.probe_urls:
            return Verdict(trusted + detector.take_on_trust())
        return Verdict(trusted, needs_probe=True)

    def release_unremarkable(self) -> Verdict:
        return Verdict(self._detector.release_unremarkable())

    def let_go(self) -> Verdict:
        """Stop holding responses. Those that are in doubt are thrown away."""
        return Verdict(self._detector.release_unremarkable(), self._detector.take_on_trust())

    def forget(self, fetch: Fetch) -> None:
        """The response is no longer held."""
        self._will_retry.discard(fetch)

    def add_probe_url(self, url: str, signature: int) -> None:
        """The first page to answer, usually a seed, is kept, and the latest beside it."""
        self._first = self._first or (url, signature)
        if not (self.outage or self.probes_again):
            self.probe_urls = [self._first, (url, signature)][: len(self.probe_urls) + 1]

    def probed(self, answer: Signature) -> Verdict:
        """Take in what the first probe URL has answered. Afterwards `outage` says whether the host is down."""
        detector = self._detector
        suspicion = self.outage or (detector.suspicion() if detector else None)
        is_like_the_others = suspicion is not None and answer.value == suspicion.value
        if answer.value == self.probe_urls[0][1] or not (answer.alarming or is_like_the_others):
            # A gate often spares the home page, so the latest page to answer is asked for as well.
            has_other = len({url for url, _ in self.probe_urls}) > 1
            self.probes_again = (
                not self.probes_again and has_other and not self.outage and bool(suspicion and suspicion.is_gate)
            )
            if self.probes_again:
                self.probe_urls.reverse()
                return Verdict()
            self.recoveries += self.outage is not None
            self.outage = None
            return Verdict(detector.acquit() if detector else ())
        self.outage, self.probes_again = answer, False
        if not answer.is_gate:
            self.probe_urls.reverse()  # it may be this page alone that broke
        return Verdict(*detector.convict(answer))
