"""The queue contract: one worker's leases on a job's URLs.

- A pending URL is leased to one worker at a time, within its host by priority and then shallowest first.
- A worker's leases last as long as its row in `workers`, which it renews. When the row expires, the
  leases go back to the queue with a crash counted against each.
- From `SUSPECT` crashes on, a URL is fetched alone and only those attempts count, so that a page which
  kills its workers is told from the pages that were leased with it.
- A set of changes is committed whole or not at all, and only by a worker whose row still exists.
"""

import secrets
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, bindparam, case, delete, false, func, select, update

from sitecrawler.job import notes
from sitecrawler.job.cuts import store_cuts
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.graph import Admit, Graph, url_row
from sitecrawler.job.limit import PageLimit
from sitecrawler.job.records import Changes, Finished, Found, Lease, PreviousResult, Result, pack_keys
from sitecrawler.job.results import Results, StoredRun
from sitecrawler.job.schema import State
from sitecrawler.job.sites import HostStore, LearntStore
from sitecrawler.scheduling.throttle import SUSPECT
from sitecrawler.urls.kinds import Distance, Kind
from sitecrawler.urls.responses import ErrorCode, Outcome
from sitecrawler.urls.scope import SkipReason

_LOWEST_KEY = -(2**63)
_kind_of = cache(Kind)  # calling an enum is slow, and each lease needs one


class LeaseLostError(Exception):
    """The worker was taken for dead, and its URLs have gone to others."""


class Queue:
    def __init__(self, db: Database, folder: Path, admit: Admit, limit: PageLimit | None = None) -> None:
        self.db, self._limit = db, limit
        self.hosts = HostStore(db)
        self.learnt = LearntStore(db)
        self.worker = 0
        self.run = StoredRun(0, refresh=False)
        self._graph = Graph(db, admit)
        self._results = Results(db, folder)
        urls, results, workers = db.schema.urls, db.schema.results, db.schema.workers
        among = urls.c.url_key.in_(bindparam("keys", expanding=True))
        pending = urls.c.state == State.PENDING.value
        self._mine = (urls.c.state == State.LEASED.value) & (urls.c.worker == bindparam("me"))
        self._pick = (
            select(
                *urls.c["url_key", "url", "host", "unlinked", "depth"],
                db.schema.url_of(urls.c.referrer),
                *urls.c["kind", "precedence", "hints", "request", "crashes", "style"],
                select(results.c.id).where(results.c.url_key == urls.c.url_key).scalar_subquery(),
                limit.is_new_page if limit else false(),
            )
            .where(pending, urls.c.host == bindparam("wanted"))
            .order_by(urls.c.precedence, urls.c.unlinked, urls.c.depth, urls.c.id)
            .limit(bindparam("count"))
            .with_for_update(skip_locked=True, of=urls)
        )
        self._previous = select(results.c.url_key, *results.c[PreviousResult._fields]).where(
            results.c.url_key.in_(bindparam("keys", expanding=True))
        )
        self._set = update(urls).where(among)
        held = (among, urls.c.worker == bindparam("me"))
        self._held = select(urls.c.url_key, urls.c.unlinked, urls.c.depth, urls.c.kind).where(*held)
        self._end_lease = update(urls).where(*held).values(worker=None)
        self._next_host = select(func.min(urls.c.host)).where(pending, urls.c.host >= bindparam("start"))
        self._renew = update(workers).where(workers.c.id == bindparam("me")).values(expires=db.now + db.lease)

    def join(self, connection: Connection) -> None:
        """Become a worker, with no leases."""
        self.worker = secrets.randbits(62) + 1
        connection.execute(self.db.schema.workers.insert().values(id=self.worker, expires=self.db.now + self.db.lease))

    def renew(self, connection: Connection) -> None:
        if not connection.execute(self._renew, {"me": self.worker}).rowcount:
            raise LeaseLostError

    def release_all(self, connection: Connection) -> None:
        release = update(self.db.schema.urls).where(self._mine).values(state=State.PENDING.value, worker=None)
        connection.execute(release, {"me": self.worker})

    def leave(self, connection: Connection) -> None:
        workers = self.db.schema.workers
        self.release_all(connection)
        connection.execute(delete(workers).where(workers.c.id == self.worker))

    def reap(self, connection: Connection) -> bool:
        """Take back the leases of dead workers. Returns whether there were any such workers."""
        urls, workers = self.db.schema.urls, self.db.schema.workers
        others = select(workers.c.id).where(workers.c.id != self.worker)
        # The folder's lock proves that no other process works on a job in SQLite.
        if self.db.shared:
            others = others.where(workers.c.expires < self.db.now).with_for_update(skip_locked=True)
        dead = list(connection.scalars(others))
        if dead:
            abandoned = update(urls).where(urls.c.state == State.LEASED.value, urls.c.worker.in_(dead))
            crashes = case((urls.c.crashes < SUSPECT, urls.c.crashes + 1), else_=urls.c.crashes)
            connection.execute(abandoned.values(state=State.PENDING.value, worker=None, crashes=crashes))
            connection.execute(delete(workers).where(workers.c.id.in_(dead)))
        return bool(dead)

    def claim(self, connection: Connection, wanted: Mapping[int, int], linked_only: Container[int] = ()) -> list[Lease]:
        """Lease up to so many URLs of each host.

        Sitemaps and their pages wait while the host has linked pages: pending, or leased to this worker
        as `linked_only` says. A claim may therefore get fewer URLs than the host has.
        """
        rows: list[Any] = []
        if self._limit and wanted:
            self._limit.prepare(connection, sum(wanted.values()))
        for host, count in wanted.items():
            picked = connection.execute(self._pick, {"wanted": host, "count": count}).all()
            if picked and not (picked[0].unlinked and host in linked_only):
                rows += next(groupby(picked, key=attrgetter("unlinked")))[1]
        if self._limit:
            rows = self._limit.within(rows)
        previous: dict[int, PreviousResult] = {}
        for some in chunks(rows):
            keys = [row[0] for row in some]
            connection.execute(self._set, {"keys": keys, "state": State.LEASED.value, "worker": self.worker})
            if again := [row[0] for row in some if row[-2]]:
                found = connection.execute(self._previous, {"keys": again})
                previous |= {key: PreviousResult(*rest) for key, *rest in found}
        return [_lease(row, previous.get(row[0])) for row in rows]

    def commit(self, connection: Connection, changes: Changes) -> set[int]:
        """Store the changes. Returns the hosts that now have more to fetch."""
        changes = _within_packet_limit(self.db, changes)
        woken = set()
        if changes.robots or changes.probe_urls or changes.pauses or changes.paces:
            woken = self.hosts.store(connection, changes)
        urls = self.db.schema.urls
        for keys in chunks(changes.withdrawn):
            connection.execute(delete(urls).where(urls.c.url_key.in_(keys), urls.c.worker == self.worker))
        woken |= self._graph.add(connection, changes.found)
        woken |= self._finish(connection, changes.finished)
        self.db.delete(connection, self.db.schema.items, changes.items)
        items = [{"url_key": key, "item": item} for key, items in changes.items.items() for item in items]
        self.db.insert(connection, self.db.schema.items, items)
        for reason in set(changes.skipped.values()):
            keys = [key for key, why in changes.skipped.items() if why is reason]
            self._end_leases(connection, keys, State.SKIPPED, reason=reason.value)
            if reason is SkipReason.WALL:
                self.db.put(connection, notes.MET_WALLS, True)
        self._end_leases(connection, changes.deferred, State.DEFERRED)
        self._end_leases(connection, changes.released, State.PENDING)
        if changes.resume_deferred:
            connection.execute(self.db.schema.requeue(urls.c.state == State.DEFERRED.value))
        for key, crashes in changes.crashes.items():
            connection.execute(self._set, {"keys": [key], "crashes": crashes})
        self._store_render_rules(connection, changes)
        self.learnt.store(connection, changes, self.worker)
        woken |= store_cuts(self.db, connection, changes)
        for name, value in changes.notes.items():
            self.db.put(connection, name, value)
        return woken

    def _finish(self, connection: Connection, finished: list[Finished]) -> set[int]:
        # Read after the links are in: one of them may be a shorter way to one of these very pages.
        held: dict[int, Any] = {}
        for keys in chunks(entry.lease.key for entry in finished):
            held |= {row[0]: row for row in connection.execute(self._held, {"keys": keys, "me": self.worker})}
        # Changes come twice when the connection broke before the server could confirm them.
        finished = [entry for entry in finished if entry.lease.key in held]
        # A URL that was only to be listed or checked may have been found meanwhile as one to fetch.
        raised = [entry.lease for entry in finished if held[entry.lease.key][3] > entry.lease.kind]
        self._end_leases(connection, [lease.key for lease in raised], State.PENDING)
        self._end_leases(connection, list(held), State.DONE, crashes=0)
        entries = [self._under_page_key(connection, entry) if entry.page_key else entry for entry in finished]
        woken = self._results.store(connection, entries, self.run) | {lease.host for lease in raised}
        came_closer = [entry.lease.key for entry in finished if held[entry.lease.key][1:3] < entry.lease.distance]
        return woken | self._graph.hand_down(connection, came_closer)

    def _under_page_key(self, connection: Connection, entry: Finished) -> Finished:
        """A request with `dont_filter` gives its URL a result only if the job does not have that URL."""
        lease, urls = entry.lease, self.db.schema.urls
        assert entry.page_key is not None
        referrer = connection.scalar(select(urls.c.referrer).where(urls.c.url_key == lease.key))
        page = Found(
            entry.page_key, lease.url, lease.host, lease.distance, referrer, hints=lease.hints, request=lease.request
        )
        if entry.result and self.db.insert(connection, urls, [url_row(page) | {"state": State.DONE.value}]):
            return entry._replace(lease=lease._replace(key=entry.page_key, previous=None))
        if entry.result and entry.result.transient:
            connection.execute(self._set, {"keys": [lease.key], "state": State.DEFERRED.value})
        return entry._replace(result=None)

    def hosts_with_work(self, connection: Connection, start: int | None, most: int) -> tuple[list[int], int | None]:
        """Hosts that have pending URLs, and where to go on from if there may be more. One seek a host."""
        hosts: list[int] = []
        start = _LOWEST_KEY if start is None else start
        while len(hosts) < most:
            if (host := connection.scalar(self._next_host, {"start": start})) is None:
                return hosts, None
            hosts.append(host)
            start = host + 1
        return hosts, start

    def live_workers(self, connection: Connection) -> list[int]:
        workers = self.db.schema.workers
        return sorted(connection.scalars(select(workers.c.id).where(workers.c.expires >= self.db.now)))

    def leased_to_others(self, connection: Connection) -> bool:
        urls = self.db.schema.urls
        others = select(urls.c.id).where(urls.c.state == State.LEASED.value, urls.c.worker != self.worker)
        return connection.scalar(others.order_by(urls.c.state, urls.c.host).limit(1)) is not None

    def _end_leases(self, connection: Connection, keys: list[int], state: State, **values: Any) -> None:
        for some in chunks(keys):
            connection.execute(self._end_lease, {"keys": some, "me": self.worker, "state": state.value, **values})

    def _store_render_rules(self, connection: Connection, changes: Changes) -> None:
        patterns = self.db.schema.patterns
        for pattern, rule in changes.render_rules.items():
            values = {"needs_browser": rule.needs_browser, "fruitless": rule.fruitless}
            if not self.db.insert(connection, patterns, [{"pattern": pattern, **values}]):
                connection.execute(update(patterns).where(patterns.c.pattern == pattern), values)


def _lease(row: Any, previous: PreviousResult | None) -> Lease:
    key, url, host, unlinked, depth, referrer, kind, precedence, hints, request, crashes, style, *_ = row
    distance = Distance(unlinked, depth)
    kind, priority = _kind_of(kind), -precedence
    return Lease(key, url, host, distance, referrer, kind, priority, hints, request, crashes, previous, style)


def _within_packet_limit(db: Database, changes: Changes) -> Changes:
    """Fail each page that is too large for MySQL's `max_allowed_packet`, so that it cannot stop the job."""
    if db.dialect != "mysql":
        return changes
    too_large = {entry.lease.key for entry in changes.finished if not _fits(db, entry, changes)}
    return replace(
        changes,
        finished=[_failed(entry) if entry.lease.key in too_large else entry for entry in changes.finished],
        items={key: items for key, items in changes.items.items() if key not in too_large},
    )


def _fits(db: Database, entry: Finished, changes: Changes) -> bool:
    rows: list[tuple[object, ...]] = [(item,) for item in changes.items.get(entry.lease.key, ())]
    if result := entry.result:
        rows += [result.body or (), result.exchange or ()]
        rows.append((result.fields, result.elements, result.edits, pack_keys(entry.links)))
    return all(map(db.fits, rows))


def _failed(entry: Finished) -> Finished:
    """`retry=all` fetches it again, once the limit is raised. A page that the job has keeps its stored version."""
    status, previous = entry.result.status if entry.result else None, entry.lease.previous
    error = "larger than the database's max_allowed_packet"
    failure = Result(Outcome.FAILED, status, error=error, error_code=ErrorCode.TOO_LARGE)
    return entry._replace(result=None if previous and previous.has_content else failure, links=[])
