"""A crawl's transactions. They run on one thread of their own, so the crawl never waits for the disk."""

from pathlib import Path

from sqlalchemy import Connection, func, select

from sitecrawler.content.rendering import RenderRule
from sitecrawler.job import notes, requeue
from sitecrawler.job.cuts import set_samples_aside
from sitecrawler.job.database import Database
from sitecrawler.job.downloads import queue_download_links, queue_missing_downloads
from sitecrawler.job.limit import PageLimit, turn_details_into_pages
from sitecrawler.job.queue import LeaseLostError, Queue
from sitecrawler.job.records import Changes, Claimed, Learnt, timestamp
from sitecrawler.scheduling.hosts import Claim
from sitecrawler.urls.scope import Scope, ScopeRules

_HOSTS_PER_SCAN = 250


class JobWriter:
    def __init__(self, db: Database, folder: Path, scope: Scope, options: ScopeRules) -> None:
        self._db = db
        self._folder = folder
        self._scope = scope
        self._options = options
        limit = PageLimit(db, options.limit, traps=options.traps) if options.limit else None
        self._queue = Queue(db, folder, scope.admit, limit)
        self._scan_from: int | None = None

    @property
    def refreshing(self) -> bool:
        return self._queue.run.refresh

    def join(self, seed_keys: list[int], limits: int) -> None:
        """Queue what earlier runs left, and become a worker. `limits` is a hash of the options that skip links."""
        db, queue, options = self._db, self._queue, self._options
        if db.recall(notes.LIMITS) != limits:
            if not options.traps:
                db.write(lambda connection: set_samples_aside(db, connection, traps=False))
            if options.files:
                queue_download_links(db)
            turn_details_into_pages(db, self._scope.admit, options.limit)
            requeue.admit_again(db, self._scope.admit, traps=options.traps)
            requeue.queue_wanted_files(db, options.files)
        queue_missing_downloads(db, self._folder)

        def begin(connection: Connection) -> None:
            db.put(connection, notes.LIMITS, limits)
            if self._scope.logged_in and not db.get(connection, notes.JUDGED_FOR_ACTIONS):
                requeue.doubt_pending_links(db, connection)
            db.put(connection, notes.JUDGED_FOR_ACTIONS, self._scope.logged_in or None)
            queue.learnt.forget_old_hashes(connection)
            if queue.reap(connection):
                db.put(connection, notes.CRASHED, True)
            if options.refresh and db.get(connection, notes.REFRESH) != "running":
                requeue.start_refresh(db, connection)
            requeue.retry_failures(db, connection, everything=options.retry_all, seeds=seed_keys)
            number = (connection.scalar(select(func.max(db.schema.runs.c.number))) or 0) + 1
            queue.run = queue.run._replace(number=number, refresh=db.get(connection, notes.REFRESH) == "running")
            connection.execute(db.schema.runs.insert().values(started_at=timestamp(), **queue.run._asdict()))
            queue.join(connection)

        db.write(begin)

    def render_rules(self) -> dict[int, RenderRule]:
        rows = self._db.rows(select(self._db.schema.patterns).limit(50_000))
        return {pattern: RenderRule(*rule) for pattern, *rule in rows}

    def learnt(self) -> Learnt:
        return self._db.read(lambda connection: self._queue.learnt.load_new(connection, self._queue.worker))

    def sync(self, changes: Changes, claim: Claim) -> Claimed:
        """Commit the changes and answer the claim, in one transaction."""
        try:
            takes_turn = bool(changes or claim.idle or (self._options.limit and claim.wanted))
            return self._db.write(lambda connection: self._sync(connection, changes, claim), takes_turn=takes_turn)
        except LeaseLostError:
            self._db.write(self._queue.join, takes_turn=False)
            return Claimed(lease_lost=True)

    def leave(self, changes: Changes) -> None:
        """Commit what has finished, and give the other leases back."""
        self.sync(changes, Claim())
        self._db.write(lambda connection: set_samples_aside(self._db, connection, traps=self._options.traps))
        self._db.write(self._queue.leave)

    def end_refresh(self) -> None:
        """Call this once the changes have been reported: the next refresh starts by forgetting them."""
        self._db.remember(notes.REFRESH, "done")

    def _sync(self, connection: Connection, changes: Changes, claim: Claim) -> Claimed:
        queue, claimed = self._queue, Claimed()
        if self._db.shared:
            queue.renew(connection)
        if changes:
            claimed.woken = queue.commit(connection, changes)
        if claim.idle:
            queue.release_all(connection)  # leases whose claim was committed but never confirmed
            requeue.redo_static_pages(self._db, connection)
            requeue.redo_turned_away(self._db, connection)
        if self._db.shared and claim.scan:
            queue.reap(connection)
        if self._db.shared and (changes or claim.scan):
            claimed.learnt = queue.learnt.load_new(connection, queue.worker)
        claimed.leases = queue.claim(connection, claim.wanted, claim.linked_only)
        claimed.hosts = queue.hosts.load(connection, claim.recall)
        if self._db.shared and claim.recall and (workers := queue.live_workers(connection)):
            claimed.workers, claimed.leads = len(workers), workers[0] == queue.worker
        if claim.turns:
            claimed.turns = queue.hosts.reserve_turns(connection, claim.turns)
        if claim.idle:
            # No result is committed meanwhile, so a URL can only move from pending to leased: look in that order.
            hosts, _ = queue.hosts_with_work(connection, None, len(claim.given_up) + _HOSTS_PER_SCAN)
            claimed.woken = (claimed.woken | set(hosts)) - claim.given_up
            claimed.more_to_scan = len(claimed.woken) >= _HOSTS_PER_SCAN
            claimed.finished = not claimed.woken and not claimed.leases and not queue.leased_to_others(connection)
        elif claim.scan:
            hosts, self._scan_from = queue.hosts_with_work(connection, self._scan_from, _HOSTS_PER_SCAN)
            claimed.woken |= set(hosts)
            claimed.more_to_scan = self._scan_from is not None
        return claimed
