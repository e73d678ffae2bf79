"""Storing what a crawl learns about its hosts and their pages, for later runs and for other workers."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, delete, func, select, update

from sitecrawler.content.memory import MOST_ENTRIES, MOST_SEEN, MemoryEntry, Seen
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.records import Changes, Learnt, StoredHost
from sitecrawler.job.schema import State
from sitecrawler.scheduling.pace import StoredPace
from sitecrawler.urls.scope import SkipReason

_BYTES_OF_A_HASH = 8  # with its value


class HostStore:
    """Each host's pace, the digest of its robots.txt, and its probe URL."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._table = db.schema.hosts

    def load(self, connection: Connection, hosts: Iterable[int]) -> dict[int, StoredHost]:
        table, states = self._table, dict.fromkeys(hosts, StoredHost())
        query = select(*table.c["host", "probe_url", "at_once", "urls", "ceiling"], table.c.paused_until - self._db.now)
        for some in chunks(states):
            for row in connection.execute(query.where(table.c.host.in_(some))):
                pace = StoredPace(row.at_once, row.urls, _tuple_of(row.ceiling))
                states[row.host] = StoredHost(_tuple_of(row.probe_url), row[-1], pace)
        return states

    def store(self, connection: Connection, changes: Changes) -> set[int]:
        """Returns the hosts whose robots.txt has changed so that skipped URLs deserve another look."""
        table, urls, woken = self._table, self._db.schema.urls, set()
        hosts = {*changes.robots, *changes.probe_urls, *changes.pauses, *(host for host, _ in changes.paces)}
        self._db.insert(connection, table, [{"host": host} for host in hosts])
        for host, probe_url in changes.probe_urls.items():
            connection.execute(update(table).where(table.c.host == host), {"probe_url": json.dumps(probe_url)})
        for host, seconds in changes.pauses.items():
            until = self._db.now + seconds
            connection.execute(
                update(table).where(table.c.host == host, table.c.paused_until < until).values(paused_until=until)
            )
        for host, pace in changes.paces:
            values = pace._asdict() | {"ceiling": pace.ceiling and json.dumps(pace.ceiling)}
            given = {name: value for name, value in values.items() if value is not None}
            connection.execute(update(table).where(table.c.host == host), given)
        for host, digest in changes.robots.items():
            changed = update(table).where(table.c.host == host, table.c.robots.is_distinct_from(digest))
            if connection.execute(changed, {"robots": digest}).rowcount:
                forbidden = (urls.c.state == State.SKIPPED.value, urls.c.reason == SkipReason.ROBOTS.value)
                if connection.execute(self._db.schema.requeue(*forbidden, urls.c.host == host)).rowcount:
                    woken.add(host)
        return woken

    def reserve_turns(self, connection: Connection, spans: Mapping[int, float]) -> dict[int, float]:
        """Book each host for so many seconds. Returns in how many seconds each booking starts."""
        table, waits = self._table, {}
        self._db.insert(connection, table, [{"host": host} for host in sorted(spans)])
        for host in sorted(spans):
            booked = select(table.c.next_turn, table.c.paused_until).where(table.c.host == host).with_for_update()
            free_at = max(connection.execute(booked).one())
            now = float(connection.execute(select(self._db.now)).scalar_one())
            start = max(free_at, now)
            connection.execute(update(table).where(table.c.host == host), {"next_turn": start + spans[host]})
            waits[host] = start - now
        return waits


def _tuple_of(stored: str | None) -> Any:
    return tuple(json.loads(stored)) if stored else None


class LearntStore:
    """What `content` has learnt: templates, evidence on kinds of link, and the hashes of what it has seen.

    What changes gets a new row, so a worker catches up by reading the rows past the last that it saw.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._last_lesson = self._last_seen = 0
        self._written = 0  # bytes of hashes, since the old ones were last dropped

    def load_new(self, connection: Connection, worker: int) -> Learnt:
        """At the first call, as much of the latest as a crawl keeps in memory. Afterwards, what was stored since."""
        table, seen = self._db.schema.lessons, self._db.schema.seen
        query = select(table.c.id, table.c.lesson_key, table.c.progress, table.c.value)
        query = query.where(table.c.id > self._last_lesson).order_by(table.c.id.desc()).limit(MOST_ENTRIES)
        lessons = connection.execute(query).all()
        others = select(seen.c.id, seen.c.kind, seen.c.data).where(seen.c.id > self._last_seen, seen.c.worker != worker)
        hashes = connection.execute(others.order_by(seen.c.id)).all()
        self._last_lesson = lessons[0].id if lessons else self._last_lesson
        self._last_seen = hashes[-1].id if hashes else self._last_seen
        return Learnt([MemoryEntry(*row[1:]) for row in reversed(lessons)], [(Seen(row[1]), row[2]) for row in hashes])

    def store(self, connection: Connection, changes: Changes, worker: int) -> None:
        db, table = self._db, self._db.schema.lessons
        for some in chunks(changes.lessons):
            among = table.c.lesson_key.in_([lesson.key for lesson in some])
            if db.shared:
                theirs = dict(connection.execute(select(table.c.lesson_key, table.c.progress).where(among)).all())
                some = [lesson for lesson in some if lesson.progress >= theirs.get(lesson.key, 0)]
            connection.execute(delete(table).where(table.c.lesson_key.in_([lesson.key for lesson in some])))
            rows = [{"lesson_key": key, "progress": progress, "value": value} for key, progress, value in some]
            db.insert(connection, table, rows)
        rows = [{"worker": worker, "kind": int(kind), "data": data} for kind, data in changes.seen]
        db.insert(connection, db.schema.seen, rows)
        self._written += sum(len(data) for _, data in changes.seen)
        if self._written > sum(MOST_SEEN.values()) * _BYTES_OF_A_HASH:
            self.forget_old_hashes(connection)

    def forget_old_hashes(self, connection: Connection) -> None:
        """Drop those that would no longer fit in a crawl's memory."""
        seen, self._written = self._db.schema.seen, 0
        for kind, most in MOST_SEEN.items():
            room, rows = 2 * most * _BYTES_OF_A_HASH, select(seen.c.id, func.length(seen.c.data))
            newest_first = rows.where(seen.c.kind == int(kind)).order_by(seen.c.id.desc())
            for number, size in connection.execute(newest_first).all():
                if (room := room - size) < 0:
                    connection.execute(delete(seen).where(seen.c.kind == int(kind), seen.c.id < number))
                    break
