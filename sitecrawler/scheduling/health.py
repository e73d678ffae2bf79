"""Telling a page's own response from that of a host that is down, or that shows a wall: a block, captcha or log-in.

One response cannot show which it is: a captcha page comes with status 200. So each response is held until the
host has answered a few other URLs differently. When several in a row are alike, a page that worked
before (the probe URL) is requested again, and its response settles them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from sitecrawler.scheduling.states import Fetch

ALIKE_IN_A_ROW = 3

_MOST_ALIKE = 24

T = TypeVar("T")


class Signature(NamedTuple):
    """Responses that a wall or an outage would make equal have equal signatures."""

    value: int
    alarming: bool = False  # an error, a refusal, or something that reads like a log-in or a captcha
    log_in: bool = False  # it leads to a log-in page
    is_gate: bool = False  # it is a log-in form or a captcha, or leads to one

    def resembles(self, other: "Signature") -> bool:
        return self.value == other.value or (self.alarming and other.alarming)


ERROR = Signature(0, alarming=True)


@dataclass(slots=True)
class _Held(Generic[T]):
    response: T
    signature: Signature
    order: int
    different_since: int = 0


class WallDetector(Generic[T]):
    """The responses of one host that are not yet trusted."""

    def __init__(self) -> None:
        self._held: list[_Held[T]] = []
        self._last: Signature | None = None
        self._latest = -1  # the highest `order` so far
        self._run = 0  # how many responses in a row resemble `_last`
        self._tolerated = ALIKE_IN_A_ROW  # a run of this length calls for a probe

    def __len__(self) -> int:
        return len(self._held)

    def add(self, response: T, signature: Signature, order: int, window: int) -> list[T]:
        """Hold a response. Returns those that `window` different responses have now followed.

        `order` counts the responses as they came from the host. They get here in another, as pages take
        longer to read than errors.
        """
        if self._last and signature.resembles(self._last):
            self._run += 1
        elif order > self._latest:
            self._run, self._last = 1, signature
        self._latest = max(self._latest, order)
        if not signature.alarming:
            for held in self._held:
                held.different_since += order > held.order and held.signature.value != signature.value
        trusted = [held.response for held in self._held if held.different_since >= window]
        self._held = [held for held in self._held if held.different_since < window]
        self._held.append(_Held(response, signature, order))
        return trusted

    def release_unsuspected(self) -> list[T]:
        """Stop waiting for further responses. Returns those that give no cause for doubt."""
        trusted, doubted = [], []
        for held in self._held:
            if held.signature.alarming or (self.has_run() and held.signature == self._last):
                doubted.append(held)
            else:
                trusted.append(held.response)
        self._held = doubted
        return trusted

    def responses(self) -> list[T]:
        return [held.response for held in self._held]

    def ends_well(self) -> bool:
        """Whether only one response is held, and the host's latest was neither an error nor a wall."""
        return len(self._held) == 1 and self._last is not None and not self._last.alarming

    def has_run(self) -> bool:
        """Whether so many responses in a row were alike that the probe URL should be asked."""
        return bool(self._held) and (self._run >= self._tolerated or len(self._held) > _MOST_ALIKE)

    def suspicion(self) -> Signature:
        """What the probe URL will answer too, if the host is down."""
        return max(self._held, key=lambda held: held.order).signature

    def acquit(self) -> list[T]:
        """The host is up, so return all. After each false alarm, it takes a longer run to cause a probe."""
        if not self.suspicion().alarming or len(self._held) >= self._tolerated:
            self._tolerated = min(self._tolerated * 2, _MOST_ALIKE)
        self._run = 0
        return self.take_all_held()

    def take_all_held(self) -> list[T]:
        """Return all held responses without a probe. Responses that are alike go on being counted."""
        responses, self._held = self.responses(), []
        return responses

    def convict(self, answer: Signature) -> tuple[list[T], list[T]]:
        """The probe URL got `answer` too. Returns the responses to trust and those to throw away."""
        self._run, self._tolerated = 0, ALIKE_IN_A_ROW
        discarded = [held.signature.alarming or held.signature.resembles(answer) for held in self._held]
        responses = list(zip(self.take_all_held(), discarded, strict=True))
        return [response for response, bad in responses if not bad], [response for response, bad in responses if bad]


class ReleasePlan(NamedTuple):
    """Which held responses go on to the spider, and which are thrown away so that their URLs are queued again."""

    trusted: Sequence[Fetch] = ()
    discarded: Sequence[Fetch] = ()  # these got the host's wall or outage instead of their page
    needs_probe: bool = False


class Health:
    """Whether one host is up: which of its responses to trust, and when only a probe can tell."""

    def __init__(self) -> None:
        # Pages that have answered, each with its signature. The first is the one to probe next.
        self.probe_urls: list[tuple[str, int]] = []
        self.outage: Signature | None = None  # what the host answers while it is down
        self.probes_again = False  # the first probe URL worked, and the second is to confirm it
        self.recoveries = 0  # how many outages have ended
        self._first: tuple[str, int] | None = None
        self._detector: WallDetector[Fetch] = WallDetector()
        self._will_retry: set[Fetch] = set()

    @property
    def held(self) -> list[Fetch]:
        return self._detector.responses()

    def is_holding(self) -> bool:
        return bool(self._detector)

    def hold(self, fetch: Fetch, signature: Signature, window: int, *, will_retry: bool, hurry: bool) -> ReleasePlan:
        """Take in a response. With `hurry`, one that gives no cause for doubt is trusted at once."""
        sent_in_outage = fetch.recoveries < self.recoveries
        if (self.outage and signature.resembles(self.outage)) or (sent_in_outage and signature.alarming):
            return ReleasePlan(discarded=[fetch])
        # If the probe URL normally gives this same response, probing cannot show an outage.
        if (hurry and not signature.alarming) or (self.probe_urls and self.probe_urls[0][1] == signature.value):
            return ReleasePlan([fetch])
        if will_retry:
            self._will_retry.add(fetch)
        return ReleasePlan(self._detector.add(fetch, signature, fetch.order, window))

    def settle(self, *, more_to_send: bool, arriving: bool, hurry: bool) -> ReleasePlan:
        """Release the held responses or ask for a probe, when no more are coming or memory is short."""
        detector, trusted = self._detector, []
        if not detector.has_run():
            if more_to_send and not hurry:
                return ReleasePlan()
            trusted = detector.release_unsuspected()
            if not detector or arriving or more_to_send:
                return ReleasePlan(trusted)
        # A failure that will be retried needs no probe, because its last attempt gets one.
        harmless = not detector.has_run() and (detector.ends_well() or self._will_retry.issuperset(self.held))
        if harmless or not self.probe_urls:
            return ReleasePlan(trusted + detector.take_all_held())
        return ReleasePlan(trusted, needs_probe=True)

    def release_unsuspected(self) -> ReleasePlan:
        return ReleasePlan(self._detector.release_unsuspected())

    def stop_holding(self) -> ReleasePlan:
        """Stop holding responses. Those that are in doubt are thrown away."""
        return ReleasePlan(self._detector.release_unsuspected(), self._detector.take_all_held())

    def forget(self, fetch: Fetch) -> None:
        """The response is no longer held."""
        self._will_retry.discard(fetch)

    def add_probe_url(self, url: str, signature: int) -> None:
        """The first page to answer, usually a seed, is kept, and the latest beside it."""
        self._first = self._first or (url, signature)
        if not (self.outage or self.probes_again):
            self.probe_urls = [self._first, (url, signature)][: len(self.probe_urls) + 1]

    def probed(self, answer: Signature) -> ReleasePlan:
        """Take in what the first probe URL has answered. Afterwards `outage` says whether the host is down."""
        detector = self._detector
        suspicion = self.outage or (detector.suspicion() if detector else None)
        is_like_the_others = suspicion is not None and answer.value == suspicion.value
        if answer.value == self.probe_urls[0][1] or not (answer.alarming or is_like_the_others):
            # A log-in form or a captcha often spares the home page, so the latest page is probed as well.
            has_other = len({url for url, _ in self.probe_urls}) > 1
            self.probes_again = (
                not self.probes_again and has_other and not self.outage and bool(suspicion and suspicion.is_gate)
            )
            if self.probes_again:
                self.probe_urls.reverse()
                return ReleasePlan()
            self.recoveries += self.outage is not None
            self.outage = None
            return ReleasePlan(detector.acquit() if detector else ())
        self.outage, self.probes_again = answer, False
        if not answer.is_gate:
            self.probe_urls.reverse()  # it may be this page alone that broke
        return ReleasePlan(*detector.convict(answer))
