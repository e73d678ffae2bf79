"""How late the event loop runs, so that our own busy CPU is not taken for a slow host."""

import asyncio

_EVERY = 0.02  # seconds
_FADING = 0.85
_IDLE_AFTER = 100  # measurements


class LoopLag:
    def __init__(self) -> None:
        self._worst = 0.0  # of late
        self._left = 0

    def measure(self) -> None:
        """Call this when a request is sent. It measures for a while, so that an idle crawl uses no CPU."""
        if not self._left:
            self._set_timer()
        self._left = _IDLE_AFTER

    def seconds(self) -> float:
        """As much as the loop may have added to a response's time, which takes a few of its turns."""
        return 3 * self._worst

    def _set_timer(self) -> None:
        loop = asyncio.get_running_loop()
        due = loop.time() + _EVERY
        loop.call_at(due, lambda: self._ring(loop.time() - due))

    def _ring(self, lateness: float) -> None:
        self._worst, self._left = max(lateness, self._worst * _FADING), self._left - 1
        if self._left:
            self._set_timer()
