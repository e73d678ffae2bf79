"""The frontier's transactions. They run on one thread of their own, so the crawl never waits for the disk."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from sitecrawler.job import requeue
from sitecrawler.job.hosts import HostState
from sitecrawler.job.queue import LeaseLostError, Queue
from sitecrawler.job.records import Batch, Lease
from sitecrawler.job.status import has_work
from sitecrawler.policy.rendering import Verdict
from sitecrawler.policy.urls import digest
from sitecrawler.run.run import Run

_HOSTS_PER_SCAN = 250


@dataclass
class Question:
    batch: Batch
    wanted: dict[int, int] = field(default_factory=dict)  # host: how many URLs to lease
    linked_only: set[int] = field(default_factory=set)
    turns: dict[int, float] = field(default_factory=dict)  # host: seconds to book
    states_of: list[int] = field(default_factory=list)
    scan: bool = False  # look for hosts with work
    idle: bool = False  # this worker holds no task
    abandoned: frozenset[int] = frozenset()


@dataclass
class Answer:
    leases: list[Lease] = field(default_factory=list)
    woken: set[int] = field(default_factory=set)
    turns: dict[int, float] = field(default_factory=dict)  # host: seconds until its booking starts
    states: dict[int, HostState] = field(default_factory=dict)
    more_to_scan: bool = False
    finished: bool = False
    lease_lost: bool = False


class Exchange:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._db = run.job.db
        self.queue = Queue(self._db, run.scope.skip_reason)
        robots = [
            run.settings.getbool("ROBOTSTXT_OBEY"),
            run.settings["USER_AGENT"],
            run.settings["ROBOTSTXT_USER_AGENT"],
        ]
        self._limits = digest(repr([*run.scope.describe(), robots]))
        self._scan_from: int | None = None

    def join(self, seed_keys: list[int]) -> dict[int, Verdict]:
        """Take up what earlier runs left, and become a worker. Returns what is known of URL patterns."""
        db, options, scope = self._db, self._run.options, self._run.scope
        limits = self._limits
        if db.recall("limits") not in (None, limits):
            requeue.judge_again(db, scope.skip_reason, traps=options.traps)

        def begin(connection: Connection) -> None:
            db.put(connection, "limits", limits)
            if self.queue.reap(connection):
                db.put(connection, "crashed", True)
            if options.refresh and db.get(connection, "refresh") != "running":
                requeue.start_refresh(db, connection)
            requeue.retry_failures(db, connection, everything=options.retry_all, seeds=seed_keys)
            self.queue.refreshing = db.get(connection, "refresh") == "running"
            self.queue.join(connection)

        db.write(begin)
        return {pattern: Verdict(*verdict) for pattern, *verdict in db.rows(select(db.schema.patterns).limit(50_000))}

    def ask(self, question: Question) -> Answer:
        try:
            takes_turn = bool(question.batch) or question.idle
            return self._db.write(lambda connection: self._answer(connection, question), takes_turn=takes_turn)
        except LeaseLostError:
            self._db.write(self.queue.join, takes_turn=False)
            return Answer(lease_lost=True)

    def leave(self, batch: Batch) -> None:
        self.ask(Question(batch))
        self._db.write(self.queue.leave)
        if self.queue.refreshing and not has_work(self._db):
            self._db.remember("refresh", "done")

    def _answer(self, connection: Connection, question: Question) -> Answer:
        queue, answer = self.queue, Answer()
        if self._db.shared:
            queue.renew(connection)
        if question.batch:
            answer.woken = queue.commit(connection, question.batch)
        if question.idle:
            queue.release_all(connection)  # leases whose claim was committed but never confirmed
            queue.redo_static_pages(connection)
        if self._db.shared and question.scan:
            queue.reap(connection)
        answer.leases = queue.claim(connection, question.wanted, question.linked_only)
        answer.states = queue.hosts.load(connection, question.states_of)
        if question.turns:
            answer.turns = queue.hosts.reserve_turns(connection, question.turns)
        if question.idle:
            # No result is committed meanwhile, so a URL can only move from pending to leased: look in that order.
            hosts, _ = queue.hosts_with_work(connection, None, len(question.abandoned) + _HOSTS_PER_SCAN)
            answer.woken |= set(hosts) - question.abandoned
            answer.more_to_scan = len(answer.woken) >= _HOSTS_PER_SCAN
            answer.finished = not answer.woken and not answer.leases and not queue.leased_to_others(connection)
        elif question.scan:
            hosts, self._scan_from = queue.hosts_with_work(connection, self._scan_from, _HOSTS_PER_SCAN)
            answer.woken |= set(hosts)
            answer.more_to_scan = self._scan_from is not None
        return answer
