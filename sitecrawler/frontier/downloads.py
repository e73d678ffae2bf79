"""Watching each request in Scrapy's downloader, which may end in a response, an error or another request."""

import asyncio
import gc
import time
from collections.abc import Awaitable
from functools import partial
from http import HTTPStatus
from typing import Any

from scrapy import Request
from scrapy.http import Response

from sitecrawler.frontier.context import LeasedRequest, ResponseContext, SkippedError
from sitecrawler.frontier.driver import Driver
from sitecrawler.frontier.finishing import Finisher
from sitecrawler.frontier.intake import Intake, found_as
from sitecrawler.frontier.lag import LoopLag
from sitecrawler.job.records import Result
from sitecrawler.metakeys import FETCH, RESOLVED
from sitecrawler.net.failures import fetch_error_of
from sitecrawler.net.headers import retry_after
from sitecrawler.scheduling import events
from sitecrawler.scheduling.states import UrlState
from sitecrawler.urls.responses import ErrorCode, FetchError, Outcome

_SECONDS_BETWEEN_COLLECTIONS = 1


class DownloadWatch:
    def __init__(self, driver: Driver, intake: Intake, finisher: Finisher) -> None:
        self._driver = driver
        self._intake = intake
        self._finisher = finisher
        self._known = intake.outbox.known
        self._under_way: dict[asyncio.Task[Any], LeasedRequest] = {}
        self._collected_at = time.monotonic()
        self._lag = LoopLag()

    def watch(self, request: Request, leased: LeasedRequest) -> bool:
        """Call this from the asyncio task in which the downloader middlewares run: its result is the download's.

        Returns False if the request is not the one that the dispatcher has just let go.
        """
        if not leased.is_leaving:
            return False
        leased.is_leaving = False
        self._lag.measure()
        download = asyncio.current_task()
        assert download is not None
        self._under_way[download] = leased
        download.add_done_callback(partial(self._ended, request))
        return True

    def take_replacement(self, request: Request) -> bool:
        """If a downloader middleware has returned this request for one of ours, deal with it and return True."""
        for download, leased in self._under_way.items():
            if download.done() and _result_of(download) is request:
                del self._under_way[download]
                self._replace(leased, request)
                return True
        return False

    def _ended(self, request: Request, download: asyncio.Task[Any]) -> None:
        if download not in self._under_way:
            return
        leased, result = self._under_way.pop(download), _result_of(download)
        if isinstance(result, Request):  # a handler of `request_scheduled` has dropped it
            self._finisher.finish(ResponseContext(leased, self._known, is_final=True))
        elif isinstance(result, Response):
            if result.request is None or result.request.meta.get(FETCH) is not leased:
                result.request = request  # or Scrapy would pass our callback by
            seconds, lag = result.request.meta.get("download_latency"), self._lag.seconds()
            size, wait, is_error = len(result.body), retry_after(result), result.status >= HTTPStatus.BAD_REQUEST
            self._driver.tell(events.Responded(leased.fetch, size, wait, seconds, lag, is_error))
        else:
            self._driver.tell(events.Responded(leased.fetch, is_error=leased.fetch.goes_out))
            if leased.fetch.goes_out:
                self._collect_garbage()

    def _replace(self, leased: LeasedRequest, request: Request) -> None:
        own, is_copy = leased.request, request.meta.get(FETCH) is leased
        hops = request.meta.get("redirect_times", 0) - own.meta.get("redirect_times", 0)
        if (is_copy and hops <= 0) or (request.url == own.url and request.method == own.method):
            leased.request, leased.rewritten = (own, request) if is_copy else (request, None)
            self._driver.move(leased.fetch, UrlState.QUEUED)
            return
        if is_copy:
            leased.restore(request)
        reason = request.meta["redirect_reasons"][-1] if hops > 0 else None
        result = Result(Outcome.REDIRECT, reason if isinstance(reason, int) else None, redirect_to=request.url)
        context = ResponseContext(leased, self._known, is_final=True, result=result)
        request.meta.update(found_as(request.url, leased.lease.distance))
        del request.meta[RESOLVED]
        self._intake.add(request, context)
        self._finisher.finish(context)

    def _collect_garbage(self) -> None:
        """An error's traceback is a cycle that can hold all that was downloaded, and Python collects only by count."""
        if time.monotonic() > self._collected_at + _SECONDS_BETWEEN_COLLECTIONS:
            gc.collect()
            self._collected_at = time.monotonic()


async def answer_of(download: Awaitable[Response]) -> Response | FetchError:
    """Wait for a request that bypasses the scheduler. A failure is returned instead of raised."""
    try:
        return await download
    except SkippedError:
        return FetchError(ErrorCode.OTHER, "private address")
    except Exception as error:
        return fetch_error_of(error)


def _result_of(download: asyncio.Task[Any]) -> Any:
    return None if download.cancelled() or download.exception() else download.result()
