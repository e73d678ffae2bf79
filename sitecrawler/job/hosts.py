"""What a job knows about each host: its pace, its robots.txt and a page that answered."""

import json
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select, update

from sitecrawler.job.database import Database, chunks
from sitecrawler.job.records import Changes, StoredHost
from sitecrawler.job.schema import QUEUED, State
from sitecrawler.urls.scope import Skip


class Hosts:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._table = db.schema.hosts

    def load(self, connection: Connection, hosts: Iterable[int]) -> dict[int, StoredHost]:
        table, states = self._table, {}
        for some in chunks(hosts):
            query = select(table.c.host, table.c.probe_url, table.c.paused_until - self._db.now)
            for host, probe_url, paused_for in connection.execute(query.where(table.c.host.in_(some))):
                states[host] = StoredHost(tuple(json.loads(probe_url)) if probe_url else None, paused_for)
        return states

    def store(self, connection: Connection, changes: Changes) -> set[int]:
        """Returns the hosts whose robots.txt has changed so that skipped URLs deserve another look."""
        table, urls, woken = self._table, self._db.schema.urls, set()
        self._db.insert(
            connection, table, [{"host": host} for host in {*changes.robots, *changes.probe_urls, *changes.pauses}]
        )
        for host, probe_url in changes.probe_urls.items():
            connection.execute(update(table).where(table.c.host == host), {"probe_url": json.dumps(probe_url)})
        for host, seconds in changes.pauses.items():
            until = self._db.now + seconds
            connection.execute(
                update(table).where(table.c.host == host, table.c.paused_until < until).values(paused_until=until)
            )
        for host, digest in changes.robots.items():
            changed = update(table).where(table.c.host == host, table.c.robots.is_distinct_from(digest))
            if connection.execute(changed, {"robots": digest}).rowcount:
                forbidden = update(urls).where(urls.c.state == State.SKIPPED.value, urls.c.reason == Skip.ROBOTS.value)
                if connection.execute(forbidden.where(urls.c.host == host), QUEUED).rowcount:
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
