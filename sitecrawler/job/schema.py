"""The tables of a job. They are the same on SQLite, PostgreSQL and MySQL.

URLs refer to each other by key, a 64-bit hash of the request, so a link needs no look-up to be stored.
"""

from enum import IntEnum
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    String,
    Table,
    Text,
    select,
)

FORMAT = 1


class State(IntEnum):
    PENDING = 0
    LEASED = 1
    PARKED = 2  # pending, but not for this run: it needs a browser and there is none
    SKIPPED = 3
    DONE = 4  # without a result, it is a sitemap or a seed that was replaced by its http form


# The values that put a URL back in the queue.
QUEUED: dict[str, Any] = {"state": State.PENDING.value, "reason": None}


class Schema:
    """`prefix` keeps the jobs of one server database apart."""

    def __init__(self, prefix: str, dialect: str) -> None:
        self.metadata = MetaData()
        mysql = dialect == "mysql"
        # MySQL picks the smallest type that holds the length.
        text, blob = Text(2**29 if mysql else None), LargeBinary(2**31 if mysql else None)
        serial = BigInteger().with_variant(Integer, "sqlite")
        options: dict[str, Any] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"} if mysql else {}

        def table(name: str, *parts: Any, **more: Any) -> Table:
            return Table(prefix + name, self.metadata, *parts, **options, **more)

        self.meta = table("meta", Column("name", String(64), primary_key=True), Column("value", text, nullable=False))
        self.urls = table(
            "urls",
            Column("id", serial, primary_key=True),
            Column("url_key", BigInteger, nullable=False),
            Column("url", text, nullable=False),
            Column("host", BigInteger, nullable=False),
            Column("state", SmallInteger, nullable=False),
            Column("depth", Integer, nullable=False),
            Column("referrer", BigInteger),
            Column("reason", String(16)),  # why it is skipped
            Column("barren", Boolean, nullable=False),  # only pages with no new content link to it
            Column("request", text),  # JSON, where the request is more than a link of the first rule
            Column("worker", BigInteger),
            Column("crashes", SmallInteger, nullable=False, server_default="0"),
            Column("bounced", SmallInteger, nullable=False, server_default="0"),  # asked again for a redirect loop
            Index(prefix + "urls_key", "url_key", unique=True),
            # SQLite ends every index with the row's id by itself.
            Index(prefix + "urls_queue", "state", "host", "depth", *(() if dialect == "sqlite" else ("id",))),
        )
        self.results = table(
            "results",
            Column("id", serial, primary_key=True),  # never reused, so the search index can catch up by it
            Column("url_key", BigInteger, nullable=False),
            Column("outcome", String(16), nullable=False),
            Column("status", Integer),
            Column("title", text),
            Column("content_type", text),
            Column("rendered", Boolean, nullable=False),
            Column("redirect_to", text),
            Column("error", text),
            Column("fetched_at", String(20), nullable=False),
            Column("transient", Boolean, nullable=False),  # the next run tries it again
            Column("text_file", text),
            Column("text_size", Integer),
            Column("digest", BigInteger),
            Column("original", BigInteger),  # the key of the first page with this digest
            Column("pattern", BigInteger),  # set where a page with scripts was saved without a browser
            Column("etag", text),
            Column("modified", text),
            Column("edition", BigInteger),
            Column("fields", text),  # JSON: each field's matches
            Column("edits", text),  # JSON: what pipelines changed in the page's item; `false` if they dropped it
            Column("extra_items", text),  # JSON: the items of the user's callbacks
            Column("links", blob),  # the keys that it links to, 8 bytes each
            Column("difference", String(16)),  # what the last refresh found
            Index(prefix + "results_key", "url_key", unique=True),
            Index(prefix + "results_digest", "digest"),
            Index(prefix + "results_outcome", "outcome", "transient"),
            sqlite_autoincrement=True,
        )
        self.bodies = table(
            "bodies",
            Column("id", serial, primary_key=True),
            Column("url_key", BigInteger, nullable=False),
            Column("encoding", String(32), nullable=False),
            Column("text", blob, nullable=False),  # zstd
            Column("body", blob, nullable=False),  # zstd
            Index(prefix + "bodies_key", "url_key", unique=True),
        )
        self.hosts = table(
            "hosts",
            Column("host", BigInteger, primary_key=True, autoincrement=False),
            Column("robots", BigInteger),  # the digest of the rules that its `robots` skips were made under
            Column("witness", text),  # JSON: a URL that answered, and its signature
            Column("paused_until", Double, nullable=False, server_default="0"),
            Column("next_turn", Double, nullable=False, server_default="0"),
        )
        self.patterns = table(
            "patterns",
            Column("pattern", BigInteger, primary_key=True, autoincrement=False),
            Column("needs_browser", Boolean, nullable=False),
            Column("fruitless", Integer, nullable=False),
        )
        self.workers = table(
            "workers",
            Column("id", BigInteger, primary_key=True, autoincrement=False),
            Column("expires", Double, nullable=False),
        )

    def url_of(self, key: ColumnElement[int]) -> ColumnElement[str]:
        """The URL that a column of the enclosing query refers to."""
        other = self.urls.alias("other")
        return select(other.c.url).where(other.c.url_key == key).scalar_subquery()

    def has_result(self, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
        """For a query on `urls`."""
        return select(self.results.c.id).where(self.results.c.url_key == self.urls.c.url_key, *conditions).exists()
