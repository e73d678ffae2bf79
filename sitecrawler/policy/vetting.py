"""Telling a page's own answer from the answer of a host that is down or has shut us out.

One reply cannot show which it is: a captcha page comes with status 200. So each reply waits until the
host has answered a few other URLs differently. When several in a row are alike, a page that answered
before (the witness) is asked for again, and its answer settles them all.
"""

from dataclasses import dataclass
from typing import Generic, TypeVar

ALIKE_IN_A_ROW = 3

_MOST_ALIKE = 24

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Likeness:
    """Replies that a block or an outage would make equal have equal signatures."""

    signature: int
    alarming: bool = False  # an error, a refusal, or something that reads like a log-in or a captcha

    def resembles(self, other: "Likeness") -> bool:
        return self.signature == other.signature or (self.alarming and other.alarming)


ERROR = Likeness(0, alarming=True)


@dataclass(slots=True)
class _Held(Generic[T]):
    reply: T
    likeness: Likeness
    order: int
    different_since: int = 0


class Vetting(Generic[T]):
    """The replies of one host that are not yet believed."""

    def __init__(self) -> None:
        self._held: list[_Held[T]] = []
        self._last: Likeness | None = None
        self._latest = -1
        self._run = 0
        self._tolerated = ALIKE_IN_A_ROW

    def __len__(self) -> int:
        return len(self._held)

    def add(self, reply: T, likeness: Likeness, order: int, window: int) -> list[T]:
        """Hold a reply. Returns those that `window` different replies have now followed.

        `order` counts the replies as they came from the host. They get here in another, as pages take
        longer to read than errors.
        """
        if self._last and likeness.resembles(self._last):
            self._run += 1
        elif order > self._latest:
            self._run, self._last = 1, likeness
        self._latest = max(self._latest, order)
        if not likeness.alarming:
            for held in self._held:
                held.different_since += order > held.order and held.likeness.signature != likeness.signature
        believed = [held.reply for held in self._held if held.different_since >= window]
        self._held = [held for held in self._held if held.different_since < window]
        self._held.append(_Held(reply, likeness, order))
        return believed

    def release_unremarkable(self) -> list[T]:
        """Stop waiting for further replies. Returns those that give no cause for doubt."""
        believed, doubted = [], []
        for held in self._held:
            if held.likeness.alarming or (self.has_run() and held.likeness == self._last):
                doubted.append(held)
            else:
                believed.append(held.reply)
        self._held = doubted
        return believed

    def waiting(self) -> list[T]:
        return [held.reply for held in self._held]

    def ends_well(self) -> bool:
        """Whether one reply is doubted, and the host's last was not."""
        return len(self._held) == 1 and self._last is not None and not self._last.alarming

    def has_run(self) -> bool:
        """Whether so many replies in a row were alike that the witness should be asked."""
        return bool(self._held) and (self._run >= self._tolerated or len(self._held) > _MOST_ALIKE)

    def suspicion(self) -> Likeness:
        """What the witness will answer too, if the host is down."""
        return max(self._held, key=lambda held: held.order).likeness

    def acquit(self) -> list[T]:
        """The witness answered as before. A section whose pages are all alike is asked about less often."""
        if not self.suspicion().alarming or len(self._held) >= self._tolerated:
            self._tolerated = min(self._tolerated * 2, _MOST_ALIKE)
        return self._take_all()

    def take_on_trust(self) -> list[T]:
        """Give up the replies without asking the witness. The run goes on."""
        replies, self._held = self.waiting(), []
        return replies

    def convict(self, answer: Likeness) -> tuple[list[T], list[T]]:
        """The witness got `answer` too. Returns the replies to believe and those to throw away."""
        self._tolerated = ALIKE_IN_A_ROW
        blamed = [held.likeness.alarming or held.likeness.resembles(answer) for held in self._held]
        replies = list(zip(self._take_all(), blamed, strict=True))
        return [reply for reply, bad in replies if not bad], [reply for reply, bad in replies if bad]

    def _take_all(self) -> list[T]:
        self._run = 0
        return self.take_on_trust()
