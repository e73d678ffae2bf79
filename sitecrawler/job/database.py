"""Transactions on a job's database.

Transactions that write results take turns: SQLite has one writer anyway, and on a server they lock one
row. That keeps depths and duplicates exact with any number of workers. Claims and renewals do not wait.
"""

import json
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Double,
    Engine,
    Row,
    Select,
    Table,
    delete,
    func,
    inspect,
    literal_column,
    select,
    update,
)
from sqlalchemy.exc import DBAPIError

from sitecrawler.errors import UserError, cannot_write
from sitecrawler.invocation import setting_name
from sitecrawler.job import engines
from sitecrawler.job.notes import Note
from sitecrawler.job.schema import Schema

T = TypeVar("T")
Query = Select[Any, *tuple[Any, ...]]
Rows = Sequence[Row[Any, *tuple[Any, ...]]]

PATIENCE = 600  # seconds for which a server may be away

RAISE_PACKET = "Raise the server's max_allowed_packet, then run the same command again."

_ROWS_PER_STATEMENT = 128  # SQLite keeps each prepared statement, at about 3 KB a row
_NO_SHARED_MEMORY = (
    sqlite3.SQLITE_IOERR_SHMOPEN,
    sqlite3.SQLITE_IOERR_SHMLOCK,
    sqlite3.SQLITE_IOERR_SHMMAP,
    sqlite3.SQLITE_IOERR_LOCK,
)


def chunks(values: Iterable[T], size: int = 900) -> Iterator[list[T]]:
    iterator = iter(values)
    while chunk := list(islice(iterator, size)):
        yield chunk


def _size_of(value: Any) -> int:
    """About how many bytes a value takes in a statement, before it is escaped."""
    if isinstance(value, str):
        value = value.encode(errors="replace")
    return len(value) if isinstance(value, bytes) else 12


class Database:
    def __init__(self, engine: Engine, label: str, prefix: str = "", lease: float = 60) -> None:
        self.engine = engine
        self.label = label
        self.lease = lease
        self.dialect = engine.dialect.name
        self.shared = self.dialect != "sqlite"
        self.schema = Schema(prefix, self.dialect)
        self.now = literal_column(engines.CLOCK[self.dialect], Double)
        self.largest_row = 900_000_000
        self.patience = 0.0  # until the first connection works, a failure is a wrong address
        self.on_wait: Callable[[str], None] = lambda message: None
        self._inserts: dict[tuple[str, tuple[str, ...]], tuple[str, str, str, Callable[[Any], Any]]] = {}
        meta = self.schema.meta
        self._turn = select(meta.c.name).where(meta.c.name == "format").with_for_update()

    def measure_limits(self) -> None:
        if self.dialect == "mysql":  # bytes can double on their way there
            self.largest_row = self.number(select(literal_column("@@max_allowed_packet"))) // 2 - 65_536

    def create_tables(self, connection: Connection) -> None:
        """Create what is missing. On MySQL a crash can come between a table and its indexes."""
        had_any = inspect(connection).has_table(self.schema.meta.name)
        self.schema.meta.create(connection, checkfirst=True)
        self.schema.metadata.create_all(connection)
        for table in self.schema.metadata.tables.values() if had_any else ():
            for index in table.indexes:
                index.create(connection, checkfirst=True)

    def read(self, work: Callable[[Connection], T]) -> T:
        return self._run(work, writes=False, takes_turn=False)

    def write(self, work: Callable[[Connection], T], *, takes_turn: bool = True) -> T:
        """Run `work` in one transaction. It is run again if the server loses or refuses it."""
        return self._run(work, writes=True, takes_turn=takes_turn)

    def rows(self, query: Query) -> Rows:
        return self.read(lambda connection: connection.execute(query).all())

    def number(self, query: Query) -> int:
        """The result of a count or a maximum, with 0 for NULL."""
        return self.rows(query)[0][0] or 0

    def count(self, *conditions: ColumnElement[bool]) -> int:
        return self.number(select(func.count()).where(*conditions))

    def last_id(self, table: Table) -> int:
        return self.number(select(func.max(table.c.id)))

    def pages(
        self, query: Query, by: Column[int], size: int = 2000, after: int = 0, connection: Connection | None = None
    ) -> Iterator[Rows]:
        """Yield the rows of `query` in batches, ordered by `by`, which is added as a last column named `position`.

        No transaction is held between batches, except `connection`'s.
        """
        query = query.add_columns(by.label("position")).order_by(by).limit(size)
        while True:
            page = query.where(by > after)
            if not (rows := connection.execute(page).all() if connection else self.rows(page)):
                return
            yield rows
            after = rows[-1].position

    def stream(self, query: Query, by: Column[int], size: int = 2000, after: int = 0) -> Iterator[Any]:
        """Like `pages`, but yield each row as a tuple, without its position."""
        return (row[:-1] for rows in self.pages(query, by, size, after) for row in rows)

    def delete(self, connection: Connection, table: Table, keys: Iterable[int]) -> None:
        """Delete the rows that belong to these URLs."""
        for some in chunks(keys):
            connection.execute(delete(table).where(table.c.url_key.in_(some)))

    def fits(self, values: Iterable[Any]) -> bool:
        """Whether one row with these values is small enough for the server."""
        return self.dialect != "mysql" or sum(map(_size_of, values)) <= self.largest_row

    def insert(self, connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> int:
        """Insert the rows whose key is free, and return how many there were.

        Many rows go in one statement. Row by row, each would cost a round trip to a server, or with
        SQLite a wait for the GIL.
        """
        if not rows:
            return 0
        head, values, tail, pick = self._insert_parts(table, tuple(rows[0]))
        inserted = start = 0
        while start < len(rows):
            # Sizes are powers of two, so that few distinct statements are ever prepared.
            count = min(1 << (len(rows) - start).bit_length() - 1, _ROWS_PER_STATEMENT)
            parameters = tuple([value for row in rows[start : start + count] for value in pick(row)])
            while not self.fits(parameters):
                if count == 1:
                    raise UserError(f"A value for {table.name} is too large for {self.label}.", fix=RAISE_PACKET)
                count, parameters = count // 2, parameters[: len(parameters) // 2]
            inserted += connection.exec_driver_sql(head + ",".join([values] * count) + tail, parameters).rowcount
            start += count
        return inserted

    def _insert_parts(self, table: Table, names: tuple[str, ...]) -> tuple[str, str, str, Callable[[Any], Any]]:
        if (table.name, names) not in self._inserts:
            statement = engines.insert_new(table, self.dialect).inline()
            head, _, rest = str(statement.compile(self.engine, column_keys=list(names))).partition(" VALUES ")
            ordered = [column.name for column in table.columns if column.name in names]
            values = "(" + ",".join(["%s" if self.shared else "?"] * len(ordered)) + ")"
            pick = itemgetter(*ordered) if len(ordered) > 1 else lambda row: (row[ordered[0]],)
            self._inserts[table.name, names] = (head + " VALUES ", values, rest.rpartition(")")[2], pick)
        return self._inserts[table.name, names]

    def get(self, connection: Connection, name: Note[T]) -> T | None:
        meta = self.schema.meta
        value = connection.scalar(select(meta.c.value).where(meta.c.name == name))
        return None if value is None else json.loads(value)

    def put(self, connection: Connection, name: Note[T], value: T | None) -> None:
        meta = self.schema.meta
        if value is None:
            connection.execute(delete(meta).where(meta.c.name == name))
        elif not self.insert(connection, meta, [{"name": name, "value": json.dumps(value)}]):
            connection.execute(update(meta).where(meta.c.name == name).values(value=json.dumps(value)))

    def recall(self, name: Note[T]) -> T | None:
        """`get`, in a transaction of its own."""
        return self.read(lambda connection: self.get(connection, name))

    def remember(self, name: Note[T], value: T | None) -> None:
        """`put`, in a transaction of its own. None deletes the note."""
        self.write(lambda connection: self.put(connection, name, value))

    def _run(self, work: Callable[[Connection], T], *, writes: bool, takes_turn: bool) -> T:
        started, failures = time.monotonic(), 0
        while True:
            try:
                with self.engine.begin() as connection:
                    self.patience = self.patience or PATIENCE
                    if writes and not self.shared:
                        connection.exec_driver_sql("BEGIN IMMEDIATE")
                    elif takes_turn:
                        connection.execute(self._turn)
                    return work(connection)
            except DBAPIError as error:
                may_retry = self.shared and engines.is_transient(error, self.dialect)
                if not may_retry or time.monotonic() - started >= self.patience:
                    raise self._explain(error) from None
                failures += 1
                if failures == 4:
                    self.on_wait(f"Waiting for {self.label}: {_first_line(error)}")
                with suppress(DBAPIError), self.engine.begin() as connection:
                    engines.end_stalled_sessions(connection, self.lease / 2)
                time.sleep(min(0.05 * (failures - 1) ** 2, 1))

    def _explain(self, error: DBAPIError) -> Exception:
        if self.shared:
            return UserError(
                f"Cannot use {self.label}: {_first_line(error)}",
                fix="Check the server, and the host, database, user and password in JOB_DATABASE.",
            )
        extended_code = getattr(error.orig, "sqlite_errorcode", 0)
        code = extended_code & 0xFF
        if extended_code in _NO_SHARED_MEMORY or code == sqlite3.SQLITE_PROTOCOL:
            return no_wal(self.label)
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            return UserError(
                f"Cannot write {self.label} ({error.orig}). The disk may be full or read-only.",
                fix="Free some space, then run the same command again. Nothing is lost.",
            )
        if code == sqlite3.SQLITE_BUSY:
            return UserError(f"{self.label} is in use by another program.", fix="Close it and try again.")
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such " in str(error.orig):
            return damaged(self.label, str(error.orig))
        return error


def damaged(label: str, detail: str) -> UserError:
    return UserError(
        f"{label} is damaged, or is not a job ({detail}).",
        fix=f"Restore it from a backup, or use a new {setting_name('JOBDIR')}.",
    )


def no_wal(label: str) -> UserError:
    return UserError(
        f"SQLite cannot lock or map {label}. Network drives and a virtual machine's shared folders often cannot.",
        fix=f"Put {setting_name('JOBDIR')} on a local disk. The feeds may go anywhere.",
    )


def _first_line(error: DBAPIError) -> str:
    arguments = error.orig.args if error.orig else ()
    return " ".join(str(arguments[-1] if arguments else error.orig).split("\n")[0].split())


@contextmanager
def scratch_database(tables: str = "") -> Iterator[sqlite3.Connection]:
    """Give an empty database with these tables, to sort or count a whole job on disk so that memory stays flat.

    SQLite deletes it when it is closed, or when the process dies.
    """
    with closing(sqlite3.connect("", check_same_thread=False)) as scratch:
        scratch.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; {tables}")
        try:
            yield scratch
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
                raise cannot_write(tempfile.gettempdir(), OSError(str(error))) from None
            raise
