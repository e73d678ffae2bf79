"""Bringing a job of format 1 or 2 to format 3.

On SQLite and PostgreSQL it is one transaction. MySQL commits each ALTER, so each step looks at what is
already there, and the one that rewrites rows also sets the format to `HALF_WAY`, which no release opens.
"""

import json
import re
from array import array
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, Table, bindparam, case, column, delete, func, inspect, select, update
from sqlalchemy.schema import CreateColumn

from sitecrawler.errors import UserError
from sitecrawler.job import engines, notes
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.downloads import move_downloads_to_files
from sitecrawler.job.notes import Note
from sitecrawler.job.records import pack_keys, timestamp, unpack_keys
from sitecrawler.job.schema import FORMAT, QUEUED, State
from sitecrawler.urls.actions import commands_a_change
from sitecrawler.urls.files import names_a_file
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.parts import digest, repeats_itself, url_key
from sitecrawler.urls.responses import ErrorCode, Outcome
from sitecrawler.urls.scope import SkipReason

HALF_WAY = "1 to 2"

_RENAMED = {"results": {"edition": "extraction"}, "hosts": {"witness": "probe_url"}}
_DROPPED = {"urls": "barren", "results": "extra_items"}
_CHANGED_INDEXES = ("urls_queue", "results_digest", "results_fingerprint")
# Format 1 kept the kind of a URL in its depth.
_UNLINKED = 1_000_000_000
_START_ITEMS = Note[list[str]]("start items")  # of format 1
_SITEMAP = _UNLINKED - 1
# What format 1 left out of a URL to make its key.
_OLD_SESSION_IN_PATH = re.compile(r";(?:jsessionid|phpsessid|sid)=[^/;]*|/\((?:[a-z]\(\w+\))+\)(?=/)", re.I)
_OLD_VISIT_PARAMETER = re.compile(
    r"(?:utm_\w+|[gfd]b?clid|[gw]braid|msclkid|yclid|ttclid|twclid|igshid|mc_[ce]id|_ga|_gl|_hsenc|_hsmi|mkt_tok|spm"
    r"|phpsessid|jsessionid|aspsessionid\w*|asp\.net_sessionid|cfid|cftoken|oscsid|zenid)(?:=|$)"
    r"|(?:sid|sessid|session|session[_-]?id)=[\w.-]{16,}$",
    re.I,
)


def migrate(db: Database, folder: Path) -> None:
    """The caller holds the folder's lock. Workers that start together take turns, and the later find nothing to do."""

    def run(connection: Connection) -> bool:
        engines.lock_for_creation(connection)
        if (found := db.get(connection, notes.FORMAT)) == FORMAT:
            return False
        workers = db.schema.workers
        if db.shared and connection.scalar(select(func.count()).where(workers.c.expires > db.now)):
            raise UserError(
                "The job must be upgraded, and a worker of an older sitecrawler may still be running it.",
                fix="Stop all its workers. After a crash, wait JOB_LEASE_SECONDS. Then run this again.",
            )
        _add_columns(db, connection)
        if found == 1:
            _rewrite_rows(db, connection)
            _change_keys(db, connection)
            _keep_row_order(db, connection)
            db.put(connection, notes.FORMAT, HALF_WAY)
        _finish_tables(db, connection)
        _forget_old_guesses(db, connection)
        has_shrunk = move_downloads_to_files(db, connection, folder)
        db.put(connection, notes.FORMAT, FORMAT)
        return has_shrunk

    if db.write(run, takes_turn=False):
        with suppress(UserError):  # on a disk without room for a copy, the free pages are used again later
            db.read(lambda connection: connection.exec_driver_sql("VACUUM").close())
    db.engine.dispose()  # which also lets go of MySQL's lock


def seconds_until_workers_expire(db: Database) -> float:
    """A worker that was killed still counts as alive for the rest of its lease."""
    return max(db.rows(select(func.max(db.schema.workers.c.expires - db.now)))[0][0] or 0, 0) if db.shared else 0


def _columns_of(connection: Connection, table: Table) -> set[str]:
    return {each["name"] for each in inspect(connection).get_columns(table.name)}


def _add_columns(db: Database, connection: Connection) -> None:
    db.schema.metadata.create_all(connection)
    for name in ("urls", "results", "bodies", "hosts"):
        table: Table = getattr(db.schema, name)
        have = _columns_of(connection, table) | set(_RENAMED.get(name, {}).values())
        for each in table.columns:
            if each.name not in have:
                definition = CreateColumn(each).compile(dialect=connection.dialect)
                connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")


def _finish_tables(db: Database, connection: Connection) -> None:
    for name in ("urls", "results", "hosts"):
        table: Table = getattr(db.schema, name)
        have = _columns_of(connection, table)
        for old, new in _RENAMED.get(name, {}).items():
            if old in have:
                connection.exec_driver_sql(f"ALTER TABLE {table.name} RENAME COLUMN {old} TO {new}")
        if _DROPPED.get(name) in have:
            connection.exec_driver_sql(f"ALTER TABLE {table.name} DROP COLUMN {_DROPPED[name]}")
        for index in table.indexes:
            if str(index.name).endswith(_CHANGED_INDEXES):
                index.drop(connection, checkfirst=True)
    db.create_tables(connection)


def _rewrite_rows(db: Database, connection: Connection) -> None:
    urls, results = db.schema.urls, db.schema.results
    connection.execute(update(urls).where(column("barren")).values(hints=Hint.NOTHING_NEW.value))
    connection.execute(update(urls).where(urls.c.depth == _SITEMAP).values(kind=Kind.SITEMAP.value))
    depth = case((urls.c.depth == _SITEMAP, 0), else_=urls.c.depth - _UNLINKED)
    connection.execute(update(urls).where(urls.c.depth >= _SITEMAP).values(unlinked=True, depth=depth))
    is_link = (urls.c.kind == Kind.PAGE.value, urls.c.request.is_(None), urls.c.unlinked | (urls.c.depth > 0))
    for rows in db.pages(select(urls.c.url).where(*is_link), urls.c.id, connection=connection):
        files = [row.position for row in rows if names_a_file(row.url)]
        connection.execute(update(urls).where(urls.c.id.in_(files)).values(kind=Kind.FILE.value))
    code = case((results.c.status >= 400, ErrorCode.STATUS.value), else_=ErrorCode.OTHER.value)
    connection.execute(update(results).where(results.c.outcome == Outcome.FAILED.value).values(error_code=code))
    connection.execute(update(results).values(changed_run=1, changed_at=results.c.fetched_at))
    started = connection.scalar(select(func.min(results.c.fetched_at))) or timestamp()
    connection.execute(db.schema.runs.insert().values(number=1, started_at=started, refresh=False))

    own_items: Any = column("extra_items")
    for number, item in enumerate(db.get(connection, _START_ITEMS) or ()):
        db.insert(connection, db.schema.items, [{"url_key": digest(f"start item {number}"), "item": item}])
    db.put(connection, _START_ITEMS, None)
    query = select(results.c.url_key, own_items).where(own_items.is_not(None))
    for rows in db.pages(query, results.c.id, size=100, connection=connection):
        items = [{"url_key": row[0], "item": json.dumps(item)} for row in rows for item in json.loads(row[1])]
        db.insert(connection, db.schema.items, items)


def _forget_old_guesses(db: Database, connection: Connection) -> None:
    """What the old rules had cut or doubted is sampled by today's. What they took for an action stays one."""
    schema = db.schema
    urls, hints = schema.urls, schema.urls.c.hints
    was_cut, sampled = urls.c.reason.in_([SkipReason.VARIANT, SkipReason.TRAP]), (Hint.SAMPLED | Hint.NOT_NEXT).value
    was_doubted = (urls.c.state != State.DONE.value) & (hints.bitwise_and(Hint.NOTHING_NEW.value) != 0)
    # Format 2 had another hint in the place of `SAMPLED`.
    connection.execute(
        update(urls).where(hints.bitwise_and(sampled) == Hint.SAMPLED.value).values(hints=hints - Hint.SAMPLED.value)
    )
    connection.execute(
        update(urls)
        .where(was_cut | was_doubted)
        .values(hints=hints.bitwise_or(sampled).bitwise_and(~Hint.NOTHING_NEW.value))
    )
    connection.execute(
        update(urls).where(urls.c.reason == SkipReason.ACTION.value).values(hints=hints.bitwise_or(Hint.ACTION.value))
    )
    for rows in db.pages(
        select(urls.c.url).where(was_cut, ~schema.has_result()), urls.c.id, size=900, connection=connection
    ):
        for is_form in (False, True):
            numbers = [
                row.position for row in rows if not repeats_itself(row.url) and commands_a_change(row.url) is is_form
            ]
            hashes = hints.bitwise_or((Hint.ACTION | Hint.NAMES_NOTHING_NEW).value * is_form)
            connection.execute(update(urls).where(urls.c.id.in_(numbers)).values(**QUEUED, hints=hashes))
    for row in connection.execute(select(schema.lessons)).all():
        topic, name, value = json.loads(row.value)
        its_row = schema.lessons.c.id == row.id
        if topic != "template":
            connection.execute(delete(schema.lessons).where(its_row))
        elif value and isinstance(value[0], list):  # its keys, and their places
            connection.execute(update(schema.lessons).where(its_row).values(value=json.dumps([topic, name, value[0]])))
    for table in (schema.cuts, schema.patterns):
        connection.execute(delete(table))
    db.put(connection, notes.LIMITS, None)


def _keep_row_order(db: Database, connection: Connection) -> None:
    """Feeds are in the order of `urls.id`, and were in that of `results.id`. So the URLs with results swap numbers.

    Seeds keep theirs, because they must stay first.
    """
    urls, results = db.schema.urls, db.schema.results
    query = select(urls.c.id).where(urls.c.url_key == results.c.url_key, urls.c.unlinked | (urls.c.depth > 0))

    def numbers(by: Column[int]) -> "array[int]":
        return array("q", (row[0] for rows in db.pages(query, by, connection=connection) for row in rows))

    move = update(urls).where(urls.c.id == bindparam("old")).values(id=bindparam("new"))
    pairs = zip(numbers(results.c.id), numbers(urls.c.id), strict=True)
    for some in chunks(({"old": old, "new": -new} for old, new in pairs if old != new), 5_000):
        connection.execute(move, some)
    connection.execute(update(urls).where(urls.c.id < 0).values(id=-urls.c.id))


def _old_key(url: str) -> int:
    def unescape(escape: re.Match[str]) -> str:
        character = chr(int(escape[0][1:], 16))
        return character if re.fullmatch(r"[\w.~-]", character, re.A) else escape[0].upper()

    url, _, route = re.sub(r"%[0-9a-fA-F]{2}", unescape, url).partition("#")
    url, _, query = url.partition("?")
    url = _OLD_SESSION_IN_PATH.sub("", url)
    if kept := [pair for pair in query.split("&") if pair and not _OLD_VISIT_PARAMETER.match(pair)]:
        url += "?" + "&".join(sorted(kept, key=lambda pair: pair.partition("=")[0]))
    return digest(f"{url}#{route}" if route else url)


def _change_keys(db: Database, connection: Connection) -> None:
    """Give each URL the key that it has today. A key of a user's fingerprinter stays, as does one that is taken."""
    schema = db.schema
    urls, results = schema.urls, schema.results
    new_keys: dict[int, int] = {}
    for rows in db.pages(select(urls.c.url_key, urls.c.url), urls.c.id, size=20_000, connection=connection):
        for old, url, position in rows:
            if (new := url_key(url)) == old or _old_key(url) != old:
                continue
            if connection.scalar(select(urls.c.id).where(urls.c.url_key == new)) is None:
                connection.execute(update(urls).where(urls.c.id == position).values(url_key=new))
                new_keys[old] = new
    if not new_keys:
        return
    pairs = [{"old": old, "new": new} for old, new in new_keys.items()]
    for table in (results, schema.bodies, schema.items):
        change = update(table).where(table.c.url_key == bindparam("old")).values(url_key=bindparam("new"))
        connection.execute(change, pairs)
    for reference in (urls.c.referrer, results.c.original):
        _change_references(db, connection, reference, new_keys)
    for rows in db.pages(select(results.c.links), results.c.id, size=500, connection=connection):
        for packed, position in rows:
            if not new_keys.keys().isdisjoint(keys := unpack_keys(packed)):
                # Without validators a refresh reads the page again, and finds the links that format 1 took for one.
                values = {"links": pack_keys([new_keys.get(key, key) for key in keys]), "etag": None, "modified": None}
                connection.execute(update(results).where(results.c.id == position).values(values))


def _change_references(db: Database, connection: Connection, reference: Column[int], new_keys: dict[int, int]) -> None:
    table = reference.table
    for rows in db.pages(select(reference), table.c.id, size=20_000, connection=connection):
        for key, position in rows:
            if key in new_keys:
                connection.execute(update(table).where(table.c.id == position).values({reference: new_keys[key]}))
