"""Connecting to each kind of database. What differs between them is here and nowhere else."""

import math
import secrets
import sqlite3
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine, event, insert, make_url, text
from sqlalchemy.exc import ArgumentError as BadURLError
from sqlalchemy.exc import DBAPIError

from sitecrawler.errors import ArgumentError, UserError

CLOCK = {
    "sqlite": "(julianday('now') - 2440587.5) * 86400.0",
    "postgresql": "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS double precision)",
    "mysql": "UNIX_TIMESTAMP(NOW(6))",
}

_DRIVERS = {
    **dict.fromkeys(("postgresql", "postgres"), ("postgresql+psycopg", "postgresql")),
    **dict.fromkeys(("mysql", "mariadb"), ("mysql+pymysql", "mysql")),
}
_OLDEST_SQLITE = (3, 35)  # for DROP COLUMN, and for statements with thousands of values
_SQLITE_PRAGMAS = (
    "synchronous = FULL",  # a commit outlasts a power cut
    "fullfsync = ON",  # on macOS too
    "cache_size = -4000",
    "wal_autocheckpoint = 16000",
    "journal_size_limit = 67108864",
)


def sqlite_engine(path: Path) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise UserError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and a job needs 3.35 or later.",
            fix="Use a Python from python.org, uv or conda, or upgrade the system's SQLite.",
        )
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 60})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.isolation_level = None  # `begin` says when a transaction starts
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def server_engine(address: str, password: str | None, lease: float) -> Engine:
    """The server ends a session that stalls in a transaction, so a frozen worker's locks go before its lease."""
    try:
        url = make_url(address)
        driver, extra = _DRIVERS[url.get_backend_name()]
        if not url.database or "@" in f"{url.host}{url.database}":
            raise ValueError
    except (BadURLError, ValueError, KeyError):
        raise ArgumentError(
            "JOB_DATABASE is not a PostgreSQL or MySQL URL.",
            fix="Write postgresql://user@host/database or mysql://user@host/database. Percent-encode @ in a password.",
        ) from None
    url = url.set(drivername=driver, password=url.password or password)
    stall = math.ceil(lease / 2)
    arguments: dict[str, Any] = {"connect_timeout": 10}
    if extra == "postgresql":
        arguments |= {"application_name": f"sitecrawler-{secrets.token_hex(6)}", "client_encoding": "utf8"}
        arguments |= {"keepalives_idle": stall, "keepalives_interval": 5, "keepalives_count": 3}
        session = f"SET idle_in_transaction_session_timeout = '{stall}s'; SET lock_timeout = '{stall}s'"
    else:
        arguments |= {"charset": "utf8mb4"}
        limits = ("wait_timeout", "net_read_timeout", "net_write_timeout", "innodb_lock_wait_timeout")
        session = "SET SESSION time_zone = '+00:00', " + ", ".join(f"{name} = {stall}" for name in limits)
    try:
        engine = create_engine(
            url,
            connect_args=arguments,
            isolation_level="READ COMMITTED",
            hide_parameters=True,
            # Each transaction is ended already. A further ROLLBACK prints a traceback if the server has hung up.
            pool_reset_on_return=None,
        )
    except ImportError:
        raise UserError(
            f"The {extra} driver is not installed.",
            fix=f"Install it: pip install {'psycopg[binary]' if extra == 'postgresql' else 'PyMySQL[rsa]'}"
            f" (the {extra} extra of sitecrawler)",
        ) from None

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.cursor().execute(session)
        connection.commit()

    return engine


def insert_new(table: Table, dialect: str) -> Insert:
    """An INSERT that passes over rows whose key is taken."""
    if dialect == "postgresql":
        from sqlalchemy.dialects.postgresql import insert as postgresql_insert

        return postgresql_insert(table).on_conflict_do_nothing()
    return insert(table).prefix_with("OR IGNORE" if dialect == "sqlite" else "IGNORE")


def lock_for_creation(connection: Connection) -> None:
    """Let one of several starting workers create the tables. The lock goes with the connection."""
    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('sitecrawler'))"))
    elif connection.dialect.name == "mysql":
        connection.execute(text("SELECT GET_LOCK('sitecrawler', 600)"))


def end_stalled_sessions(connection: Connection, seconds: float) -> None:
    """PostgreSQL's idle timeout misses a client that froze halfway through sending or receiving a statement."""
    if connection.dialect.name == "postgresql":
        connection.execute(
            text(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE application_name LIKE 'sitecrawler-%' AND usename = current_user AND state = 'active'"
                " AND datname = current_database() AND wait_event_type = 'Client'"
                " AND query_start < clock_timestamp() - make_interval(secs => :seconds)"
            ),
            {"seconds": seconds},
        )


def is_transient(error: DBAPIError, dialect: str) -> bool:
    """Whether a server's error is a lost connection, a restart, a deadlock or a lock timeout."""
    cause: Any = error.orig
    if dialect == "postgresql":
        state = cause.sqlstate
        operational = type(cause).__name__ in ("OperationalError", "InterfaceError", "ConnectionTimeout")
        return operational if state is None else state[:2] in ("08", "40", "55", "57") or state in ("25P03", "53300")
    code = cause.args[0] if cause.args else 0
    return error.connection_invalidated or code in (0, 1040, 1053, 1158, 1159, 1205, 1213, 1927, 2003, 2006, 2013)
