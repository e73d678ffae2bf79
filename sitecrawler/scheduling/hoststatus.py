"""A host's state, and the pauses that lead from one to the next."""

import math

from sitecrawler.errors import UserError
from sitecrawler.invocation import Fix, command_line, options
from sitecrawler.scheduling.actions import Action, GiveUp, Notice, RecordPause
from sitecrawler.scheduling.states import HOST_MOVES, HostState, IllegalMoveError
from sitecrawler.scheduling.throttle import Throttle, back_off

_LOG_IN_PATIENCE = 30  # waiting seldom brings a session back
_LONGEST_PAUSE = 24 * 3600


def how_to_log_in() -> str:
    return (
        f"Run the same job with a log-in: {options(Fix('login', 'URL'), Fix('user', 'NAME'))}."
        f" Or log in with a browser: {_browser_log_in()}"
    )


def _browser_log_in() -> str:
    return f"{command_line('login', 'URL')}, then {Fix('cookies', 'FILE')}"


class HostStatus:
    def __init__(self, host: int, throttle: Throttle, patience: float, actions: list[Action]) -> None:
        self.site = ""  # known with the first lease
        self.state = HostState.OPEN
        self.failures = 0  # of robots.txt or the probe, in a row
        self._host = host
        self._throttle = throttle
        self._patience = patience
        self._actions = actions
        self._after_pause = HostState.OPEN
        self._failing_since = math.inf

    def move(self, new: HostState) -> None:
        if new not in HOST_MOVES[self.state]:
            raise IllegalMoveError(self.site, self.state, new)
        if new is HostState.OPEN:
            self.failures, self._failing_since, self._after_pause = 0, math.inf, new
        self.state = new

    def keep_pause(self, now: float, *, has_work: bool) -> None:
        """Enter or leave PAUSED, as the throttle says. Give the host up if the pause is too long to wait for."""
        seconds = self._throttle.paused_until - now
        if self.state is HostState.PAUSED and seconds <= 0:
            self.move(self._after_pause)
        elif self.state is HostState.OPEN and seconds > 0:
            self.move(HostState.PAUSED)
        if self.state is HostState.PAUSED and seconds > self._patience and has_work:
            problem = f"{self.site} asks not to be crawled for {seconds / 60:.0f} minutes (Retry-After)."
            self.give_up(UserError(f"{problem} Its pages are still pending.", fix="Resume after that."))

    def obey_retry_after(self, seconds: float, now: float) -> None:
        if 2 <= seconds <= self._patience and self._throttle.paused_until < now + seconds / 2:
            self._actions.append(Notice(f"{self.site} asks for a pause of {seconds:.0f} s (Retry-After)."))
        self._pause(min(seconds, _LONGEST_PAUSE), now)

    def back_off(self, what: str, now: float, *, log_in: bool = False) -> None:
        """robots.txt or the probe has failed. Pause before the next try, or give up if that has gone on too long."""
        self.failures += 1
        self._failing_since = min(self._failing_since, now)
        self._pause(back_off(self.failures), now)
        self._after_pause = HostState.ROBOTS_DUE if self.state is HostState.READING_ROBOTS else HostState.PROBE_DUE
        self.move(HostState.PAUSED)
        patience = min(self._patience, _LOG_IN_PATIENCE) if log_in else self._patience
        if now + back_off(self.failures) - self._failing_since > patience:
            problem = f"{self.site} stayed down or kept blocking the crawl ({what}). Its pages are still pending."
            slower = Fix("DOWNLOAD_DELAY", "2")
            fix = f"Resume later. If it blocks the crawl, slow down with {slower}, or give fresh cookies."
            self.give_up(UserError(problem, fix=how_to_log_in() if log_in else fix))

    def log_in(self) -> None:
        """The probe URL leads to a log-in page. If it does so right after a log-in, another cannot help."""
        if self.state is HostState.CHECKING_LOG_IN:
            problem = f"{self.site} asks for a log-in again right after one. Its pages are still pending."
            self.give_up(UserError(problem, fix=f"Log in with a browser instead: {_browser_log_in()}"))
        else:
            self.move(HostState.LOG_IN_DUE)

    def give_up(self, problem: UserError) -> None:
        self.move(HostState.GIVEN_UP)
        self._actions.append(GiveUp(problem))

    def _pause(self, seconds: float, now: float) -> None:
        self._throttle.pause(now + seconds)
        self._actions.append(RecordPause(self._host, self._throttle.paused_until - now))
