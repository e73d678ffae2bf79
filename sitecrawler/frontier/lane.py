"""One host's part of the frontier: its leased tasks, its rules and its health."""

from __future__ import annotations

import asyncio
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from sitecrawler.frontier.task import Task
from sitecrawler.policy.fetcherrors import FetchError
from sitecrawler.policy.pace import Pace
from sitecrawler.policy.robots import Robots
from sitecrawler.policy.vetting import Likeness, Vetting

_MOST_LEASED = 128
_WIDEST_WINDOW = 8


class Rules(NamedTuple):
    """What asking an origin for its robots.txt gave: rules, or the reason why it cannot be reached."""

    robots: Robots
    fault: FetchError | None
    expires: float


@dataclass(eq=False, slots=True)
class Lane:
    host: int
    pace: Pace
    site: str = ""  # known with the first lease
    queue: deque[Task] = field(default_factory=deque)
    retries: list[Task] = field(default_factory=list)
    tasks: int = 0  # leased, at whatever stage
    linked: int = 0  # of those, the ones that links led to
    replies: int = 0
    busy: int = 0  # requests in flight
    rendering: int = 0
    examining: int = 0  # sent, and not yet up for vetting
    may_have_more: bool = False  # in the job
    claiming: bool = False
    recent: float = 0  # tasks sent lately
    rules: dict[str, Rules] = field(default_factory=dict)  # by origin
    vetting: Vetting[Task] = field(default_factory=Vetting)
    witnesses: list[tuple[str, int]] = field(default_factory=list)  # URL and signature
    outage: Likeness | None = None
    errand: asyncio.Task[None] | None = None  # reading robots.txt or asking a witness; nothing else is sent
    timer: asyncio.TimerHandle | None = None

    @property
    def window(self) -> int:
        """How many replies from before a block can still arrive after its first."""
        return 1 if self.pace.delay else min(self.pace.most, _WIDEST_WINDOW)

    @property
    def has_room(self) -> bool:
        return self.busy + self.rendering < self.pace.limit

    @property
    def has_more_to_send(self) -> bool:
        return bool(self.queue or self.may_have_more or self.claiming)

    @property
    def is_idle(self) -> bool:
        return not (self.tasks or self.may_have_more or self.claiming or self.errand)

    def wanted(self) -> int:
        """How many more tasks to lease. Few at first, so that other workers get their share."""
        if not self.may_have_more or self.errand or len(self.retries) > _MOST_LEASED:
            return 0
        target = 2 if self.pace.delay > 0.2 else min(max(2 * self.pace.most, int(self.recent)), _MOST_LEASED)
        return target - len(self.queue) if len(self.queue) <= target // 2 else 0

    def admit_retries(self, now: float) -> float | None:
        """Queue the retries that are due, and return when the next one is."""
        if not self.retries:
            return None
        self.queue.extendleft(task for task in self.retries if task.not_before <= now)
        self.retries = [task for task in self.retries if task.not_before > now]
        return min((task.not_before for task in self.retries), default=None)
