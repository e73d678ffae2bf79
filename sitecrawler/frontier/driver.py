"""The bridge between the dispatcher and the running crawl: it passes events in, and does the actions that come out."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.run import Run
from sitecrawler.scheduling import actions, events
from sitecrawler.scheduling.dispatcher import Dispatcher
from sitecrawler.scheduling.states import Fetch, UrlState
from sitecrawler.scheduling.throttle import Limits
from sitecrawler.urls.scope import SkipReason

HostRequest = actions.ReadRobots | actions.Probe | actions.LogIn


class Driver:
    def __init__(
        self,
        run: Run,
        limits: Limits,
        outbox: Outbox,
        *,
        ask_host: Callable[[HostRequest], Coroutine[Any, Any, events.HostEvent]],
        skip_reason: Callable[[LeasedRequest], SkipReason | None],
        on_skip: Callable[[LeasedRequest], object],
    ) -> None:
        """`skip_reason` is asked just before a URL is sent, and `on_skip` is told of each URL that is not."""
        self.leased: dict[Fetch, LeasedRequest] = {}
        self.dispatcher = Dispatcher(limits, lambda fetch: skip_reason(self.leased[fetch]))
        self._outbox = outbox
        self._background, self._reporter = run.background, run.reporter
        self._ask_host = ask_host
        self._on_skip = on_skip
        self._verdicts: dict[Fetch, asyncio.Future[bool]] = {}
        self._alarms: dict[int, asyncio.TimerHandle] = {}
        self._asking: set[asyncio.Task[None]] = set()
        run.background.on_stop(self._stop)

    def tell(self, event: events.Event) -> None:
        self.announce_work()
        self._perform(self.dispatcher.handle(event, time.monotonic()))
        if self.dispatcher.may_send():
            self._background.wake_engine()
        self._outbox.poked.set()

    def announce_work(self) -> None:
        """Tell the dispatcher of the URLs that were found since the last event."""
        if work := self._outbox.new_work:
            self._outbox.new_work = []
            for host, priority in work:
                self.tell(events.WorkFound(host, priority))

    def move(self, fetch: Fetch, state: UrlState) -> None:
        self.tell(events.Moved(fetch, state))

    async def is_trusted(self, parsed: events.Parsed) -> bool:
        """Wait until the response is known to be the page's own. If it is not, its URL is queued again."""
        verdict: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._verdicts[parsed.fetch] = verdict
        self.tell(parsed)
        return await verdict

    def next_leased(self) -> LeasedRequest | None:
        self.announce_work()
        fetch = self.dispatcher.next_fetch(time.monotonic())
        self._perform(self.dispatcher.take_actions())
        self._outbox.poked.set()
        return self.leased[fetch] if fetch else None

    def _perform(self, todo: list[actions.Action]) -> None:
        changes = self._outbox.changes
        for action in todo:
            match action:
                case actions.Release():
                    if not (verdict := self._verdicts.pop(action.fetch)).done():
                        verdict.set_result(action.trusted)
                case actions.Record():
                    self._record(action.fetch)
                case actions.WakeAt():
                    self._set_alarm(action.host, action.when)
                case actions.ReadRobots() | actions.Probe() | actions.LogIn():
                    self._ask(action)
                case actions.RecordCrashes():
                    changes.crashes[action.key] = action.crashes
                case actions.RecordPause():
                    changes.pauses[action.host] = action.seconds
                case actions.RecordPace():
                    changes.paces.append((action.host, action.pace))
                case actions.RecordProbeUrl():
                    changes.probe_urls[action.host] = (action.url, action.signature)
                case actions.Notice():
                    self._reporter.terminal.notice(action.text)
                case actions.GiveUp():
                    self._reporter.problem(action.problem)

    def _record(self, fetch: Fetch) -> None:
        leased, changes = self.leased.pop(fetch), self._outbox.changes
        if fetch.lease_lost:
            return
        if fetch.state is UrlState.UNCOMMITTED:
            self._outbox.fetches.append(fetch)
        elif fetch.state is UrlState.SKIPPED:
            assert fetch.skip is not None
            changes.skipped[fetch.key] = fetch.skip
            self._on_skip(leased)
        elif fetch.state is UrlState.DEFERRED:
            changes.deferred.append(fetch.key)
        elif fetch.state is UrlState.WITHDRAWN:
            changes.withdrawn.append(fetch.key)
        else:
            changes.released.append(fetch.key)

    def _set_alarm(self, host: int, when: float) -> None:
        def ring() -> None:
            del self._alarms[host]
            self.tell(events.Woken(host))

        if host in self._alarms:
            self._alarms[host].cancel()
        self._alarms[host] = asyncio.get_running_loop().call_later(when - time.monotonic(), ring)

    def _ask(self, request: HostRequest) -> None:
        async def ask() -> None:
            self.tell(await self._ask_host(request))

        task = self._background.spawn(ask())
        self._asking.add(task)
        task.add_done_callback(self._asking.discard)

    def _stop(self) -> None:
        for task in self._asking:
            task.cancel()
        self.tell(events.Stop())
