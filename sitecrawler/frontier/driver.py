"""The bridge between the dispatcher and the running crawl: it passes events in, and does the actions that come out."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

from sitecrawler.crawling.hostrequests import HostRequests
from sitecrawler.frontier.background import Background
from sitecrawler.frontier.context import LeasedRequest
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.reporter import Reporter
from sitecrawler.scheduling import actions, events
from sitecrawler.scheduling.dispatcher import Dispatcher
from sitecrawler.scheduling.fetch import Fetch
from sitecrawler.scheduling.states import UrlState


class Driver:
    def __init__(
        self,
        dispatcher: Dispatcher,
        leased: dict[Fetch, LeasedRequest],
        outbox: Outbox,
        host_requests: HostRequests,
        background: Background,
        reporter: Reporter,
        wake_engine: Callable[[], None],
        on_skip: Callable[[LeasedRequest], None],
    ) -> None:
        self._dispatcher = dispatcher
        self._leased = leased
        self._outbox = outbox
        self._host_requests = host_requests
        self._background = background
        self._reporter = reporter
        self.wake_engine = wake_engine
        self._on_skip = on_skip
        self._verdicts: dict[Fetch, asyncio.Future[bool]] = {}
        self._alarms: dict[int, asyncio.TimerHandle] = {}
        self._asking: set[asyncio.Task[None]] = set()
        background.on_stop(self._stop)

    def tell(self, event: events.Event) -> None:
        self._perform(self._dispatcher.handle(event, time.monotonic()))
        if self._dispatcher.may_send():
            self.wake_engine()
        self._outbox.poked.set()

    def move(self, fetch: Fetch, state: UrlState) -> None:
        self.tell(events.Moved(fetch, state))

    async def is_trusted(self, parsed: events.Parsed) -> bool:
        """Wait until the response is known to be the page's own. If it is not, its URL is queued again."""
        verdict: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._verdicts[parsed.fetch] = verdict
        self.tell(parsed)
        return await verdict

    def next_leased(self) -> LeasedRequest | None:
        fetch = self._dispatcher.next_fetch(time.monotonic())
        self._perform(self._dispatcher.take_actions())
        self._outbox.poked.set()
        return self._leased[fetch] if fetch else None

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
                case actions.ReadRobots():
                    self._ask(self._host_requests.read_robots(action))
                case actions.Probe():
                    self._ask(self._host_requests.probe(action))
                case actions.LogIn():
                    self._ask(self._host_requests.log_in(action))
                case actions.RecordCrashes():
                    changes.crashes[action.key] = action.crashes
                case actions.RecordPause():
                    changes.pauses[action.host] = action.seconds
                case actions.RecordProbeUrl():
                    changes.probe_urls[action.host] = (action.url, action.signature)
                case actions.Notice():
                    self._reporter.terminal.notice(action.text)
                case actions.GiveUp():
                    self._reporter.problem(action.problem)

    def _record(self, fetch: Fetch) -> None:
        leased, changes = self._leased.pop(fetch), self._outbox.changes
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

    def _ask(self, request: Coroutine[Any, Any, events.HostEvent]) -> None:
        async def ask() -> None:
            self.tell(await request)

        task = self._background.spawn(ask())
        self._asking.add(task)
        task.add_done_callback(self._asking.discard)
        task.add_done_callback(lambda _: request.close())  # it has not begun if the task was cancelled at once

    def _stop(self) -> None:
        for task in self._asking:
            task.cancel()
        self.tell(events.Stop())
