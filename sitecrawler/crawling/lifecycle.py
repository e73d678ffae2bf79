"""The start and the end of a run."""

import asyncio
from collections.abc import Callable, Coroutine
from itertools import islice
from typing import Any

from scrapy.core.engine import EngineState

from sitecrawler.crawling.respond import Responder
from sitecrawler.frontier.committer import Committer
from sitecrawler.frontier.followups import FollowUps
from sitecrawler.job.reader import JobReader
from sitecrawler.job.records import Changes
from sitecrawler.job.requeue import queue_only_log_ins
from sitecrawler.outputs.summary import conclude
from sitecrawler.urls.parts import digest

_TICK = 0.25
_MOST_HOSTS_NAMED = 3


class Lifecycle:
    def __init__(
        self,
        responder: Responder,
        committer: Committer,
        follow_ups: FollowUps,
        log_in: Callable[[], Coroutine[Any, Any, None]] | None,
    ) -> None:
        self.exit_status: int | None = None  # known once the run is closed
        self._run, self._background = responder.run, responder.run.background
        self._parts = responder
        self._committer = committer
        self._log_in = log_in
        self._follow_ups = follow_ups
        self._is_logging_in = False  # only the spider's own log-in is queued
        self._ticker: asyncio.Task[None] | None = None

    def open(self) -> None:
        self._background.spawn(self._committer.run(self._begin))
        self._ticker = self._background.spawn(self._tick())

    def is_finished(self) -> bool:
        if not self._committer.is_finished() or self._background.work:
            return False
        if self._is_logging_in or self._parts.comparer.stop_deferring():
            self._is_logging_in = False
            self._parts.intake.outbox.resume_deferred()
            return False
        if self._parts.learning.try_again():
            self._committer.tick()
            return False
        return not self._follow_ups.start()

    async def commit_last(self) -> None:
        """Make the last commit. The scheduler calls this when it closes, and a pipeline may do so earlier."""
        self._background.stop()
        if self._ticker:
            await self._committer.close()
            self._ticker.cancel()
        await self._parts.renderer.close()

    def report_walls(self) -> None:
        if problem := self._parts.learning.gates.problem(has_log_in_form=self._parts.intake.starts.has_log_in_form):
            self._run.reporter.problem(problem)

    def report_paces(self) -> None:
        hosts = self._parts.driver.dispatcher.hosts()
        held = (f"{host.status.site} {reason}." for host in hosts if (reason := host.throttle.pace.reason()))
        for note in islice(held, _MOST_HOSTS_NAMED):
            self._run.reporter.note(note)

    def close(self) -> None:
        """Print the summary and let go of the job. This comes after the lists and feeds are written."""
        if self.exit_status is not None:
            return
        run, reporter = self._run, self._run.reporter
        try:
            if not reporter.job_is_broken:
                with reporter.writing_outputs():
                    self._store_last_notes()
            self.exit_status = conclude(run)
        finally:
            self._run.readers.close()
            self._parts.files.remove_drafts()
            run.job.close()

    async def _begin(self) -> None:
        if self._log_in:
            while self._run.crawler.engine.state is EngineState.SPIDER_OPENING:
                await asyncio.sleep(0.01)
            logging_in = self._background.spawn(self._log_in())
            self._background.on_stop(logging_in.cancel)
            await asyncio.wait([logging_in])
        await self._parts.rows.open()
        await self._join()
        self._is_logging_in = await self._run.in_job_thread(queue_only_log_ins, self._run.job.db)

    async def _join(self) -> None:
        """Become a worker of the job, and take in what earlier runs have learnt."""
        run, parts, writer = self._run, self._parts, self._committer.writer
        robots = [
            run.settings.getbool("ROBOTSTXT_OBEY"),
            run.settings["USER_AGENT"],
            run.settings["ROBOTSTXT_USER_AGENT"],
        ]
        seed_keys = list(map(parts.intake.key_of_url, parts.walks.seed_urls()))
        await run.in_job_thread(writer.join, seed_keys, digest(repr([*run.scope.describe(), robots])))
        parts.learning.load(await run.in_job_thread(writer.learnt))
        parts.renderer.trials.recall(await run.in_job_thread(writer.render_rules))

    def _store_last_notes(self) -> None:
        job, reporter, changes = self._run.job, self._run.reporter, Changes()
        if not self._background.failed:
            self._committer.state.add_to(changes)  # the spider's `closed` may have changed it
        for name, value in changes.notes.items():
            job.db.remember(name, value)
        # Until its changes have been reported, the same command must resume the refresh, not start another.
        was_reported = not (reporter.interrupted or reporter.problems)
        if self._committer.writer.refreshing and was_reported and not JobReader(job).has_work():
            self._committer.writer.end_refresh()

    async def _tick(self) -> None:
        while True:
            # No signal says that the engine has begun to close, as on a CLOSESPIDER limit.
            if self._run.crawler.engine.state is EngineState.SPIDER_CLOSING:
                self._background.stop()
            if not self._is_logging_in:
                self._follow_ups.start_early()
            self._committer.tick()
            await asyncio.sleep(_TICK)
