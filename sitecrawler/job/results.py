"""Storing what became of finished URLs."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select, update

from sitecrawler.job.database import Database
from sitecrawler.job.records import Finished, Result, pack_keys, unpack_keys
from sitecrawler.job.schema import QUEUED, State
from sitecrawler.policy.responses import Outcome

LOOP_ERROR = "redirect loop"

_STORED = tuple(field.name for field in fields(Result) if field.name != "body")
_LONGEST_LOOP = 30
_BYTES_PER_STATEMENT = 2 << 20  # well under MySQL's packet limit


class Results:
    def __init__(self, db: Database) -> None:
        self._db = db
        results = db.schema.results
        self._originals = select(results.c.digest, results.c.url_key).where(
            results.c.digest.in_(bindparam("digests", expanding=True)), results.c.original.is_(None)
        )
        self._redirect = select(results.c.links).where(
            results.c.url_key == bindparam("key"), results.c.outcome == Outcome.REDIRECT.value
        )

    def store(self, connection: Connection, finished: Sequence[Finished], *, refreshing: bool) -> set[int]:
        """Returns the hosts that now have more to fetch."""
        schema = self._db.schema
        entries = [(entry, entry.result) for entry in finished if entry.result]
        differences = self._forget(connection, [entry for entry, _ in entries if entry.lease.earlier])
        digests = [result.digest for _, result in entries if result.digest is not None]
        originals = dict(connection.execute(self._originals, {"digests": digests}).all()) if digests else {}
        rows: list[dict[str, Any]] = []
        bodies: list[dict[str, Any]] = []
        size = 0
        for entry, result in entries:
            key = entry.lease.key
            original = key if result.digest is None else originals.setdefault(result.digest, key)
            rows.append(
                {name: getattr(result, name) for name in _STORED}
                | {
                    "url_key": key,
                    "outcome": result.outcome.value,
                    "original": None if original == key else original,
                    "links": pack_keys(entry.links),
                    "difference": differences.get(key) or (_difference(entry, result) if refreshing else None),
                }
            )
            if body := result.body:
                size += len(body.packed_body) + len(body.packed_text)
                if size > _BYTES_PER_STATEMENT:
                    self._db.insert(connection, schema.bodies, bodies)
                    bodies, size = [], len(body.packed_body)
                bodies.append(
                    {"url_key": key, "encoding": body.encoding, "text": body.packed_text, "body": body.packed_body}
                )
        self._db.insert(connection, schema.bodies, bodies)
        self._db.insert(connection, schema.results, rows)
        redirects = [entry for entry, result in entries if result.outcome is Outcome.REDIRECT]
        return {host for entry in redirects if (host := self._break_loop(connection, entry)) is not None}

    def _forget(self, connection: Connection, replaced: list[Finished]) -> dict[int, str | None]:
        """Drop the results that new ones replace, and return what a refresh had noted on them.

        A body goes only when another takes its place, so the text of a removed page stays.
        """
        if not replaced:
            return {}
        results, bodies = self._db.schema.results, self._db.schema.bodies
        keys = [entry.lease.key for entry in replaced]
        noted = connection.execute(select(results.c.url_key, results.c.difference).where(results.c.url_key.in_(keys)))
        differences = dict(noted.all())
        connection.execute(delete(results).where(results.c.url_key.in_(keys)))
        with_body = [entry.lease.key for entry in replaced if entry.result and entry.result.body]
        connection.execute(delete(bodies).where(bodies.c.url_key.in_(with_body)))
        for entry in replaced:
            earlier = entry.lease.earlier
            if earlier and entry.result and earlier.digest not in (None, entry.result.digest):
                copies = (results.c.digest == earlier.digest, results.c.original == entry.lease.key)
                heir = connection.scalar(select(results.c.url_key).where(*copies).order_by(results.c.id).limit(1))
                if heir is not None:
                    connection.execute(update(results).where(results.c.url_key == heir).values(original=None))
                    connection.execute(update(results).where(*copies).values(original=heir))
        return differences

    def _break_loop(self, connection: Connection, entry: Finished) -> int | None:
        """If this redirect closes a loop, ask once more for its target, then call the loop failed.

        A site that sets a cookie often sends a visitor round such a loop, once. Returns the host to ask.
        """
        urls, results = self._db.schema.urls, self._db.schema.results
        chain = [entry.lease.key]
        targets: Sequence[int] = entry.links
        while targets and targets[0] not in chain and len(chain) < _LONGEST_LOOP:
            chain.append(targets[0])
            targets = unpack_keys(connection.scalar(self._redirect, {"key": targets[0]}))
        if not targets or targets[0] != chain[0]:
            return None
        if connection.scalar(select(urls.c.id).where(urls.c.url_key.in_(chain), urls.c.bounced == 1).limit(1)):
            failed = {"outcome": Outcome.FAILED.value, "error": LOOP_ERROR}
            connection.execute(update(results).where(results.c.url_key.in_(chain)).values(failed))
            return None
        target, again = urls.c.url_key == entry.links[0], {**QUEUED, "bounced": 1}
        connection.execute(update(urls).where(target, urls.c.state == State.DONE.value).values(again))
        host: int | None = connection.scalar(select(urls.c.host).where(target))
        return host


def _difference(entry: Finished, result: Result) -> str | None:
    earlier = entry.lease.earlier
    was_saved = earlier is not None and earlier.outcome == Outcome.SAVED
    if result.outcome is not Outcome.SAVED:
        return "removed" if was_saved else None
    if earlier is None or not was_saved:
        return "added"
    return "changed" if earlier.digest != result.digest else None
