"""Reading pages in other processes.

That puts the other cores to work, and a page that hangs or crashes a parser costs that page only.
`multiprocessing` would import all of Scrapy again in each process, and cannot end one stuck call.
"""

import asyncio
import os
import pickle
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from queue import Empty, LifoQueue
from typing import Any, TypeVar

from sitecrawler.extract import processes
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, UnreadableError
from sitecrawler.extract.processes import Process
from sitecrawler.extract.reader import TIMED_OUT, Call, ParserError

T = TypeVar("T")

_CALLS_PER_BATCH = 6
_TRIES = 6  # running out of time uses half of them
_SECONDS, _SECONDS_PER_MEGABYTE = 3, 0.5
_SLOW_MODES_FACTOR = 10


class ReaderDiedError(UnreadableError):
    """The reader process died on this call, usually out of time. It may be lack of memory, so try again later."""


def time_limit(size: int, extraction: Extraction) -> float:
    """The seconds of CPU time that a page of this many bytes may take."""
    seconds = _SECONDS + _SECONDS_PER_MEGABYTE * size / 1e6
    return seconds * _SLOW_MODES_FACTOR if extraction.fields else seconds


class ReaderPool:
    def __init__(self, most: int | None = None) -> None:
        self.size = min(os.cpu_count() or 1, most or 61)
        self._threads = ThreadPoolExecutor(self.size, thread_name_prefix="reader")
        self._processes: set[Process] = set()
        self._idle: LifoQueue[Process] = LifoQueue()
        self._closed = False
        self._waiting: list[tuple[Call, asyncio.Future[Any]]] = []

    def submit(self, calls: list[Call]) -> Future[list[Any]]:
        """Each answer is the call's result, or the exception that it raised."""
        return self._threads.submit(self._answers, calls)

    def call(self, seconds: float, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        """Run a function in a reader, from the event loop. Calls go in batches, which saves most of their cost."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        self._waiting.append((Call(seconds, function, arguments), future))
        if len(self._waiting) >= _CALLS_PER_BATCH:
            self._send(loop)
        elif len(self._waiting) == 1:
            loop.call_soon(self._send, loop)
        return future

    def _send(self, loop: asyncio.AbstractEventLoop) -> None:
        waiting, self._waiting = self._waiting, []

        def deliver(batch: Future[list[Any]]) -> None:
            error = batch.exception()
            for (_, future), answer in zip(waiting, repeat(error) if error else batch.result(), strict=False):
                if not future.done():
                    (future.set_exception if isinstance(answer, BaseException) else future.set_result)(answer)

        if waiting:
            batch = self.submit([call for call, _ in waiting])
            # The callback must not name `batch`: that cycle would keep the pages until a garbage collection.
            batch.add_done_callback(lambda done: self._closed or loop.call_soon_threadsafe(deliver, done))

    def close(self) -> None:
        self._closed = True
        for process in list(self._processes):
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in list(self._processes):
            self._discard(process)

    def _answers(self, calls: list[Call], tries: int = _TRIES) -> list[Any]:
        process = self._take()
        assert process.stdin and process.stdout
        try:
            pickle.dump(calls, process.stdin, pickle.HIGHEST_PROTOCOL)  # a large body is written without a copy
            process.stdin.flush()
            answers: list[Any] = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._discard(process, grace=1)
            # A process that was killed from outside, as when memory runs out, says nothing about the page.
            tries -= _TRIES // 2 if process.returncode in TIMED_OUT else 1
            if self._closed or (tries <= 0 and len(calls) == 1):
                return [ReaderDiedError("too complex to read in time") for _ in calls]
            return [self._answers([call], tries)[0] for call in calls]
        self._idle.put(process)
        for call, answer in zip(calls, answers, strict=True):
            if isinstance(answer, ParserError):
                subject = call.arguments[0]  # a page, a URL or a path
                answer.log(subject.url if isinstance(subject, Source) else subject)
        return answers

    def _take(self) -> Process:
        while True:
            try:
                process = self._idle.get_nowait()
            except Empty:
                self._processes.add(process := processes.take())
            if process.poll() is None or self._closed or process.returncode in TIMED_OUT:
                return process
            self._discard(process)

    def _discard(self, process: Process, grace: float = 0) -> None:
        self._processes.discard(process)
        processes.end(process, grace)
