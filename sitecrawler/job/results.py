"""Storing what became of finished URLs."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, false, or_, select, update

from sitecrawler.content.addresses import PARAMETER_COST, address_of
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.downloads import store_download
from sitecrawler.job.records import Finished, Result, pack_keys, unpack_keys
from sitecrawler.job.schema import QUEUED, State
from sitecrawler.job.versions import Replacement, keep_versions
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.responses import ErrorCode, Outcome

LOOP_ERROR = "redirect loop"

_STORED = tuple(field.name for field in fields(Result) if field.name not in ("has_changed", "body", "exchange"))
_LONGEST_LOOP = 30


class StoredRun(NamedTuple):
    """The current run's row of the `runs` table."""

    number: int
    refresh: bool


class Results:
    def __init__(self, db: Database, folder: Path) -> None:
        self._db = db
        self._folder = folder
        results = db.schema.results
        self._originals = {
            name: select(results.c[name], results.c.url_key).where(
                results.c[name].in_(bindparam("values", expanding=True)), results.c.original.is_(None)
            )
            for name in ("digest", "fingerprint")
        }
        aside = db.schema.aside
        self._aside = select(aside.c.url_key).where(aside.c.url_key.in_(bindparam("keys", expanding=True)))
        self._redirect = select(results.c.links).where(
            results.c.url_key == bindparam("key"), results.c.outcome == Outcome.REDIRECT.value
        )

    def store(self, connection: Connection, finished: Sequence[Finished], run: StoredRun) -> set[int]:
        """Store the results, and mark duplicates and redirect loops. Returns the hosts that now have more to fetch."""
        schema = self._db.schema
        entries = [(entry, entry.result) for entry in finished if entry.result]
        if run.refresh and (replacements := [each for entry in entries if (each := _replacement(*entry))]):
            keep_versions(self._db, connection, replacements)
        replaced = self._forget(connection, [entry for entry, _ in entries if entry.lease.previous])
        keys = [entry.lease.key for entry, _ in entries]
        if keys and (aside := connection.scalars(self._aside, {"keys": keys}).all()):
            for table in (schema.aside, schema.bodies, schema.responses):
                self._db.delete(connection, table, aside)
        originals: dict[int, int] = {}
        for name, query in self._originals.items():
            if values := [value for _, result in entries if (value := getattr(result, name)) is not None]:
                originals |= connection.execute(query, {"values": values}).all()
        rows: list[dict[str, Any]] = []
        for entry, result in entries:
            key, difference = entry.lease.key, _difference(entry, result)
            hashes = [value for value in (result.digest, result.fingerprint) if value is not None]
            original = next((originals[value] for value in hashes if value in originals), key)
            originals = dict.fromkeys(hashes, original) | originals
            row = {name: getattr(result, name) for name in _STORED}
            row |= {
                "url_key": key,
                "outcome": result.outcome.value,
                "error_code": result.error_code and result.error_code.value,
                "original": None if original == key else original,
                "links": pack_keys(entry.links),
                "difference": difference if run.refresh else None,
                "changed_run": run.number,
                "changed_at": result.fetched_at,
                "was_original": False,
            }
            if old := replaced.get(key):
                row |= {"difference": old.difference or row["difference"], "was_original": old.was_original}
                row |= {} if difference else {"changed_run": old.changed_run, "changed_at": old.changed_at}
            rows.append(row)
            if result.file:
                store_download(self._db, connection, key, self._folder / result.file)
        for table, name in ((schema.bodies, "body"), (schema.responses, "exchange")):
            parts = [(entry.lease.key, getattr(result, name)) for entry, result in entries]
            self._db.insert(connection, table, [{"url_key": key, **part._asdict()} for key, part in parts if part])
        self._db.insert(connection, schema.results, rows)
        self._promote(connection, {row["url_key"]: row["original"] for row in rows if row["original"]})
        redirects = [entry for entry, result in entries if result.outcome is Outcome.REDIRECT]
        return {host for entry in redirects if (host := self._break_loop(connection, entry)) is not None}

    def _promote(self, connection: Connection, originals: dict[int, int]) -> None:
        """Where a new duplicate has a better URL than its original, make it the original."""
        results, ranks = self._db.schema.results, _ranks(self._db, connection, {*originals, *originals.values()})
        promoted: dict[int, int] = {}
        for key, first in originals.items():
            if ranks[key] < ranks[old := promoted.get(first, first)]:
                copies = (results.c.original == old) | (results.c.url_key == old)
                connection.execute(update(results).where(copies).values(original=key))
                connection.execute(update(results).where(results.c.url_key == key).values(original=None))
                promoted[first] = key

    def _forget(self, connection: Connection, replaced: list[Finished]) -> dict[int, Any]:
        """Drop the results that new ones replace, and return what they said about changes.

        A body goes only when another takes its place, so the text of a removed page stays.
        """
        if not replaced:
            return {}
        schema = self._db.schema
        results, bodies = schema.results, schema.bodies
        keys = [entry.lease.key for entry in replaced]
        noted = select(*results.c["url_key", "difference", "changed_run", "changed_at", "was_original"])
        old = {row.url_key: row for row in connection.execute(noted.where(results.c.url_key.in_(keys)))}
        for table in (results, schema.responses):
            self._db.delete(connection, table, keys)
        with_body = [entry.lease.key for entry in replaced if entry.result and entry.result.body]
        self._db.delete(connection, bodies, with_body)
        for entry in replaced:
            previous = entry.lease.previous
            if previous and previous.digest is not None and entry.result and _difference(entry, entry.result):
                copies = select(results.c.url_key).where(results.c.original == entry.lease.key)
                choose_originals(self._db, connection, connection.scalars(copies).all())
        return old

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
            failed = {"outcome": Outcome.FAILED.value, "error": LOOP_ERROR, "error_code": ErrorCode.REDIRECT.value}
            connection.execute(update(results).where(results.c.url_key.in_(chain)).values(failed))
            return None
        target, again = urls.c.url_key == entry.links[0], {**QUEUED, "bounced": 1}
        connection.execute(update(urls).where(target, urls.c.state == State.DONE.value).values(again))
        host: int | None = connection.scalar(select(urls.c.host).where(target))
        return host


def choose_originals(db: Database, connection: Connection, keys: Sequence[int]) -> None:
    """Work out again which page each of these duplicates, after results were added or removed."""
    results, ranks = db.schema.results, _ranks(db, connection, keys)
    for some in chunks(keys):  # until its turn, each is its own duplicate, so that none is taken for an original
        connection.execute(update(results).where(results.c.url_key.in_(some)).values(original=results.c.url_key))
    for key in sorted(ranks, key=ranks.__getitem__):
        own = connection.execute(select(*results.c["digest", "fingerprint"]).where(results.c.url_key == key)).first()
        hashes = own._asdict() if own else {}
        alike = [results.c[name] == value for name, value in hashes.items() if value is not None]
        first = select(results.c.url_key).where(or_(false(), *alike), results.c.original.is_(None)).limit(1)
        connection.execute(update(results).where(results.c.url_key == key).values(original=connection.scalar(first)))


def _ranks(db: Database, connection: Connection, keys: Iterable[int]) -> dict[int, tuple[int, ...]]:
    """Of pages that are alike, the lowest is the original: fewest parameters, then not sampled, then simplest URL."""
    urls, query = db.schema.urls, select(*db.schema.urls.c["url_key", "url", "hints"])
    rows = [row for some in chunks(keys) for row in connection.execute(query.where(urls.c.url_key.in_(some)))]
    return {
        key: (address_of(url).cost // PARAMETER_COST, hints & Hint.SAMPLED, address_of(url).cost)
        for key, url, hints in rows
    }


def _replacement(entry: Finished, result: Result) -> Replacement | None:
    """Return None if the result shows all that the stored one did."""
    previous, change = entry.lease.previous, _difference(entry, result)
    is_same = previous is None or (previous.digest, previous.links_digest) == (result.digest, result.links_digest)
    return Replacement(entry.lease.key, change, result.fetched_at) if change or not is_same else None


def _difference(entry: Finished, result: Result) -> str | None:
    """How the URL's content, a saved page or a downloaded file, differs from what the job had."""
    previous = entry.lease.previous
    had_content = previous is not None and previous.has_content
    if result.outcome is not Outcome.SAVED and not result.file:
        return "removed" if had_content else None
    if previous is None or not had_content:
        return "added"
    has_changed = previous.digest != result.digest if result.has_changed is None else result.has_changed
    return "changed" if has_changed else None
