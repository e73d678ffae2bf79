"""Telling a page's own answer from the answer of a host that is down or has shut us out.

One response cannot show which it is: a captcha page comes with status 200. So each response waits until the
host has answered a few other URLs differently. When several in a row are alike, a page that answered
before (the probe URL) is asked for again, and its answer settles them all.
"""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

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
        self._latest = -1
        self._run = 0
        self._tolerated = ALIKE_IN_A_ROW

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

    def release_unremarkable(self) -> list[T]:
        """Stop waiting for further responses. Returns those that give no cause for doubt."""
        trusted, doubted = [], []
        for held in self._held:
            if held.signature.alarming or (self.has_run() and held.signature == self._last):
                doubted.append(held)
            else:
                trusted.append(held.response)
        self._held = doubted
        return trusted

    def waiting(self) -> list[T]:
        return [held.response for held in self._held]

    def ends_well(self) -> bool:
        """Whether one response is doubted, and the host's last was not."""
        return len(self._held) == 1 and self._last is not None and not self._last.alarming

    def has_run(self) -> bool:
        """Whether so many responses in a row were alike that the probe URL should be asked."""
        return bool(self._held) and (self._run >= self._tolerated or len(self._held) > _MOST_ALIKE)

    def suspicion(self) -> Signature:
        """What the probe URL will answer too, if the host is down."""
        return max(self._held, key=lambda held: held.order).signature

    def acquit(self) -> list[T]:
        """The probe URL answered as before. A section whose pages are all alike is asked about less often."""
        if not self.suspicion().alarming or len(self._held) >= self._tolerated:
            self._tolerated = min(self._tolerated * 2, _MOST_ALIKE)
        return self._take_all()

    def take_on_trust(self) -> list[T]:
        """Return all held responses without a probe. Responses that are alike go on being counted."""
        responses, self._held = self.waiting(), []
        return responses

    def convict(self, answer: Signature) -> tuple[list[T], list[T]]:
        """The probe URL got `answer` too. Returns the responses to trust and those to throw away."""
        self._tolerated = ALIKE_IN_A_ROW
        blamed = [held.signature.alarming or held.signature.resembles(answer) for held in self._held]
        responses = list(zip(self._take_all(), blamed, strict=True))
        return [response for response, bad in responses if not bad], [response for response, bad in responses if bad]

    def _take_all(self) -> list[T]:
        self._run = 0
        return self.take_on_trust()
