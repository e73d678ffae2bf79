"""The queue contract: one worker's leases on a job's URLs.

- A pending URL is leased to one worker at a time, shallowest first within its host.
- A worker's leases last as long as its row in `workers`, which it renews. When the row expires, the
  leases go back to the queue with a crash counted against each.
- From `SUSPECT` crashes on, a URL is fetched alone and only those attempts count, so that a page which
  kills its workers is told from the pages that were leased with it.
- A batch is committed whole or not at all, and only by a worker whose row still exists.
"""

import secrets
from collections.abc import Container, Mapping
from typing import Any

from sqlalchemy import Connection, bindparam, case, delete, func, select, update

from sitecrawler.job.database import Database, chunks
from sitecrawler.job.graph import Graph, Judge
from sitecrawler.job.hosts import Hosts
from sitecrawler.job.records import Batch, Earlier, Lease
from sitecrawler.job.results import Results
from sitecrawler.job.schema import QUEUED, State
from sitecrawler.policy.scope import SITEMAP_DEPTH

SUSPECT = 2
MOST_CRASHES = 6

_LOWEST_KEY = -(2**63)


class LeaseLostError(Exception):
    """The worker was taken for dead, and its URLs have gone to others."""


class Queue:
    def __init__(self, db: Database, judge: Judge) -> None:
        self.db = db
        self.hosts = Hosts(db)
        self.worker = 0
        self.refreshing = False
        self._graph = Graph(db, judge)
        self._results = Results(db)
        urls, results, workers = db.schema.urls, db.schema.results, db.schema.workers
        among = urls.c.url_key.in_(bindparam("keys", expanding=True))
        pending = urls.c.state == State.PENDING.value
        self._mine = (urls.c.state == State.LEASED.value) & (urls.c.worker == bindparam("me"))
        self._pick = (
            select(
                *(urls.c[name] for name in ("url_key", "url", "host", "depth")),
                db.schema.url_of(urls.c.referrer),
                *(urls.c[name] for name in ("barren", "request", "crashes")),
                select(results.c.id).where(results.c.url_key == urls.c.url_key).scalar_subquery(),
            )
            .where(pending, urls.c.host == bindparam("wanted"))
            .order_by(urls.c.depth, urls.c.id)
            .limit(bindparam("count"))
            .with_for_update(skip_locked=True, of=urls)
        )
        self._earlier = select(results.c.url_key, *(results.c[name] for name in Earlier._fields)).where(
            results.c.url_key.in_(bindparam("keys", expanding=True))
        )
        self._set = update(urls).where(among)
        held = (among, urls.c.worker == bindparam("me"))
        self._held = select(urls.c.url_key, urls.c.depth).where(*held)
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

        Sitemaps and their pages wait while the host has linked pages: pending, or in this worker's hands
        as `linked_only` says.
        """
        rows: list[Any] = []
        for host, count in wanted.items():
            picked = connection.execute(self._pick, {"wanted": host, "count": count}).all()
            linked = [row for row in picked if row.depth < SITEMAP_DEPTH]
            rows += linked if linked or host in linked_only else picked
        earlier: dict[int, Earlier] = {}
        for some in chunks(rows):
            keys = [row[0] for row in some]
            connection.execute(self._set, {"keys": keys, "state": State.LEASED.value, "worker": self.worker})
            if again := [row[0] for row in some if row[-1]]:
                earlier |= {key: Earlier(*rest) for key, *rest in connection.execute(self._earlier, {"keys": again})}
        return [Lease._make((*row[:-1], earlier.get(row[0]))) for row in rows]

    def commit(self, connection: Connection, batch: Batch) -> set[int]:
        """Returns the hosts that now have more to fetch."""
        woken = self.hosts.store(connection, batch) if batch.robots or batch.witnesses or batch.pauses else set()
        woken |= self._graph.add(connection, batch.found)
        # Read after the links are in: one of them may be a shorter way to a page of this very batch.
        depths: dict[int, int] = {}
        for keys in chunks(entry.lease.key for entry in batch.finished):
            depths |= connection.execute(self._held, {"keys": keys, "me": self.worker}).all()
        # A batch comes twice when the connection broke before the server could confirm it.
        finished = [entry for entry in batch.finished if entry.lease.key in depths]
        self._end_leases(connection, list(depths), State.DONE, crashes=0)
        woken |= self._results.store(connection, finished, refreshing=self.refreshing)
        came_closer = [entry.lease.key for entry in finished if depths[entry.lease.key] < entry.lease.depth]
        woken |= self._graph.hand_down(connection, came_closer)
        for reason in set(batch.skipped.values()):
            keys = [key for key, why in batch.skipped.items() if why is reason]
            self._end_leases(connection, keys, State.SKIPPED, reason=reason.value)
        self._end_leases(connection, batch.parked, State.PARKED)
        self._end_leases(connection, batch.released, State.PENDING)
        urls = self.db.schema.urls
        if batch.unpark:
            connection.execute(update(urls).where(urls.c.state == State.PARKED.value).values(QUEUED))
        for keys in chunks(batch.withdrawn):
            connection.execute(delete(urls).where(urls.c.url_key.in_(keys), urls.c.worker == self.worker))
        for key, crashes in batch.crashes.items():
            connection.execute(self._set, {"keys": [key], "crashes": crashes})
        self._store_verdicts(connection, batch)
        for name, value in batch.notes.items():
            self.db.put(connection, name, value)
        return woken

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

    def leased_to_others(self, connection: Connection) -> bool:
        urls = self.db.schema.urls
        others = select(urls.c.id).where(urls.c.state == State.LEASED.value, urls.c.worker != self.worker)
        return connection.scalar(others.order_by(urls.c.state, urls.c.host).limit(1)) is not None

    def redo_static_pages(self, connection: Connection) -> None:
        """Queue the pages saved without a browser whose pattern turned out to need one."""
        urls, results, patterns = self.db.schema.urls, self.db.schema.results, self.db.schema.patterns
        needy = select(patterns.c.pattern).where(patterns.c.needs_browser)
        if connection.scalar(needy.limit(1)) is None:
            return
        static = results.c.pattern.in_(needy)
        again = update(urls).where(urls.c.url_key.in_(select(results.c.url_key).where(static)))
        connection.execute(again.where(urls.c.state == State.DONE.value).values(QUEUED))
        # Without validators, so that a 304 cannot keep the static version.
        connection.execute(update(results).where(static).values(pattern=None, etag=None, modified=None))

    def _end_leases(self, connection: Connection, keys: list[int], state: State, **values: Any) -> None:
        for some in chunks(keys):
            connection.execute(self._end_lease, {"keys": some, "me": self.worker, "state": state.value, **values})

    def _store_verdicts(self, connection: Connection, batch: Batch) -> None:
        patterns = self.db.schema.patterns
        for pattern, verdict in batch.verdicts.items():
            values = {"needs_browser": verdict.needs_browser, "fruitless": verdict.fruitless}
            if not self.db.insert(connection, patterns, [{"pattern": pattern, **values}]):
                connection.execute(update(patterns).where(patterns.c.pattern == pattern), values)
