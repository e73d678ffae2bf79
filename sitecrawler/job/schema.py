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
    Update,
    case,
    column,
    false,
    func,
    select,
    update,
)

from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.responses import Outcome

FORMAT = 3


class State(IntEnum):
    PENDING = 0
    LEASED = 1
    DEFERRED = 2  # pending, but not for this run, as when it needs a browser and there is none
    SKIPPED = 3
    DONE = 4  # without a result, it is a sitemap, or a request that repeated another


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
            Column("kind", SmallInteger, nullable=False, server_default=str(Kind.PAGE.value)),
            Column("unlinked", Boolean, nullable=False, server_default=false()),  # only a sitemap leads to it
            Column("depth", Integer, nullable=False),
            # Minus the request's priority, so that the queue's index ascends in every column.
            Column("precedence", Integer, nullable=False, server_default="0"),
            Column("referrer", BigInteger),
            Column("reason", String(16)),  # why it is skipped
            Column("hints", Integer, nullable=False, server_default="0"),  # see `urls.hints`
            Column("style", Integer, nullable=False, server_default="0"),  # see `content.links.Link`
            Column("request", text),  # JSON, where the request is more than a link of the first rule
            Column("worker", BigInteger),
            Column("crashes", SmallInteger, nullable=False, server_default="0"),
            Column("bounced", SmallInteger, nullable=False, server_default="0"),  # asked again for a redirect loop
            Index(prefix + "urls_key", "url_key", unique=True),
            # SQLite ends every index with the row's id by itself.
            Index(
                prefix + "urls_queue",
                "state",
                "host",
                "precedence",
                "unlinked",
                "depth",
                *(() if dialect == "sqlite" else ("id",)),
            ),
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
            Column("error_code", String(16)),
            Column("size", BigInteger),  # of the body, in bytes
            Column("seconds", Double),  # until the response began
            Column("file", text),  # where a download is, in the job folder
            Column("fetched_at", String(20), nullable=False),
            Column("transient", Boolean, nullable=False),  # the next run tries it again
            Column("text_file", text),
            Column("text_size", Integer),
            Column("digest", BigInteger),
            Column("links_digest", BigInteger),  # of where its links lead
            Column("fingerprint", BigInteger),  # of its own content
            Column("original", BigInteger),  # the key of the first page with this digest or this fingerprint
            Column("pattern", BigInteger),  # set where a page with scripts was saved without a browser
            Column("etag", text),
            Column("modified", text),
            Column("extraction", BigInteger),  # the hash of the options that its text and fields were made with
            Column("unselected", Boolean),  # `select` matched nothing on it
            Column("fields", text),  # JSON: each field's matches
            Column("elements", text),  # JSON: the same for each element that `each` matches
            Column("edits", text),  # JSON: what pipelines changed in the page's item; `false` if they dropped it
            Column("links", blob),  # the keys that it links to, 8 bytes each
            Column("difference", String(16)),  # what the last refresh found
            Column("changed_run", Integer),  # the run that last added, changed or removed its content
            Column("changed_at", String(20)),
            Column("was_original", Boolean, nullable=False, server_default=false()),  # when the last refresh began
            Index(prefix + "results_key", "url_key", unique=True),
            # With `original`, so that finding one does not read each of its duplicates.
            Index(prefix + "results_digest", "digest", "original"),
            Index(prefix + "results_fingerprint", "fingerprint", "original"),
            # Of duplicates only. SQLite would take a whole index for `original IS NULL`, and read most of the table.
            Index(prefix + "results_original", "original", sqlite_where=column("original").is_not(None)),
            Index(prefix + "results_outcome", "outcome", "transient"),
            sqlite_autoincrement=True,
        )
        # The results of sampled URLs whose kind of link turned out to add nothing; see `job.cuts`. No output has them.
        self.aside = table(
            "aside",
            Column("url_key", BigInteger, primary_key=True, autoincrement=False),
            *(Column(each.name, each.type) for each in self.results.columns if each.name not in ("id", "url_key")),
        )
        # Results as they were before a refresh replaced them; see `job.versions`. An added URL's is all NULL.
        self.versions = table(
            "versions",
            Column("id", serial, primary_key=True),
            Column("refresh", Integer, nullable=False),
            Column("found", String(16)),  # the change that this refresh found
            Column("found_at", String(20)),
            *(Column(each.name, each.type) for each in self.results.columns if each.name != "id"),
            Column("encoding", String(32)),
            Column("text", blob),
            Column("body", blob),  # see `final_body`
            Index(prefix + "versions_key", "url_key", "refresh", unique=True),
        )
        self.bodies = table(
            "bodies",
            Column("id", serial, primary_key=True),
            Column("url_key", BigInteger, nullable=False),
            Column("encoding", String(32), nullable=False),
            Column("text", blob, nullable=False),  # zstd
            # zstd, as it was fetched. Empty for a download. For a page that format 1 rendered, the rendered HTML.
            # Both bodies may start with a skippable frame; see `extract.styles.linked`.
            Column("body", blob, nullable=False),
            Column("rendered_body", blob),  # zstd, in UTF-8
            Index(prefix + "bodies_key", "url_key", unique=True),
        )
        self.responses = table(
            "responses",
            Column("id", serial, primary_key=True),
            Column("url_key", BigInteger, nullable=False),
            Column("method", String(32), nullable=False),
            Column("protocol", String(16)),
            Column("headers", text, nullable=False),  # "Name: value" lines in Latin-1, with no cookies or credentials
            Column("address", String(64)),
            Column("body", blob),  # zstd, of a response that is neither a saved page nor a download
            Index(prefix + "responses_key", "url_key", unique=True),
        )
        self.chunks = table(
            "chunks",
            Column("id", serial, primary_key=True),
            Column("url_key", BigInteger, nullable=False),
            Column("data", blob, nullable=False),  # a download's bytes, in the order of `id`
            Index(prefix + "chunks_key", "url_key", "id"),
        )
        self.items = table(
            "items",
            Column("id", serial, primary_key=True),
            Column("url_key", BigInteger, nullable=False),
            Column("item", text, nullable=False),  # JSON: the class and the values of an item of the spider's own
            Index(prefix + "items_key", "url_key"),
        )
        self.runs = table(
            "runs",
            Column("number", Integer, primary_key=True, autoincrement=False),
            Column("started_at", String(20), nullable=False),
            Column("refresh", Boolean, nullable=False),
        )
        self.hosts = table(
            "hosts",
            Column("host", BigInteger, primary_key=True, autoincrement=False),
            Column("robots", BigInteger),  # the digest of the rules that its `robots` skips were made under
            Column("probe_url", text),  # JSON: a URL that answered, and its signature
            Column("paused_until", Double, nullable=False, server_default="0"),
            Column("next_turn", Double, nullable=False, server_default="0"),
            # See `scheduling.pace.StoredPace`.
            Column("at_once", Integer),
            Column("urls", BigInteger),
            Column("ceiling", text),  # JSON
        )
        self.patterns = table(
            "patterns",
            Column("pattern", BigInteger, primary_key=True, autoincrement=False),
            Column("needs_browser", Boolean, nullable=False),
            Column("fruitless", Integer, nullable=False),
        )
        self.lessons = table(
            "lessons",
            Column("id", serial, primary_key=True),
            Column("lesson_key", BigInteger, nullable=False),
            Column("progress", BigInteger, nullable=False),
            Column("value", text, nullable=False),  # JSON: a template, noise, or the evidence on a kind of link
            Index(prefix + "lessons_key", "lesson_key", unique=True),
            sqlite_autoincrement=True,
        )
        self.seen = table(
            "seen",
            Column("id", serial, primary_key=True),
            Column("worker", BigInteger, nullable=False),
            Column("kind", SmallInteger, nullable=False),  # see `content.memory.Seen`
            Column("data", blob, nullable=False),  # the hashes that one commit added, then their values; 4 bytes each
            sqlite_autoincrement=True,
        )
        self.cuts = table(
            "cuts",
            Column("url_key", BigInteger, primary_key=True, autoincrement=False),
            Column("rule", BigInteger, nullable=False),  # the `lesson_key` of its kind of link; see `job.cuts`
            Index(prefix + "cuts_rule", "rule"),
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

    def final_body(self) -> ColumnElement[bytes]:
        """A page's packed body: the rendered one where there is one."""
        return func.coalesce(self.bodies.c.rendered_body, self.bodies.c.body)

    def clicks(self) -> ColumnElement[int]:
        """A URL's depth as users see it: NULL if only a sitemap leads to it."""
        return case((~self.urls.c.unlinked, self.urls.c.depth))

    def requeue(self, *conditions: ColumnElement[bool]) -> Update:
        """The statement that puts these URLs back in the queue."""
        return update(self.urls).where(*conditions).values(QUEUED)

    def is_saved(self) -> ColumnElement[bool]:
        # As an expression, so that the planner does not take the index on outcomes and then sort for every batch.
        return self.results.c.outcome + "" == Outcome.SAVED.value

    def has_content(self) -> ColumnElement[bool]:
        """For a query on `results`: it is a saved page or a downloaded file."""
        return self.is_saved() | self.results.c.file.is_not(None)

    def is_original(self) -> ColumnElement[bool]:
        """For a query on `results`: it has content, and is no duplicate."""
        return self.has_content() & self.results.c.original.is_(None)

    def is_pending(self) -> ColumnElement[bool]:
        """For a query on `urls`, as users count it: sitemaps are left out."""
        waiting = [State.PENDING.value, State.LEASED.value, State.DEFERRED.value]
        return self.urls.c.state.in_(waiting) & (self.urls.c.kind != Kind.SITEMAP.value)

    def is_listed(self) -> ColumnElement[bool]:
        """For a query on `urls`: a sitemap or a feed named it when they were last read."""
        urls = self.urls
        was_listed = (urls.c.hints.bitwise_and(Hint.LISTED.value) != 0) | (urls.c.unlinked & (urls.c.depth == 0))
        return was_listed & (urls.c.hints.bitwise_and(Hint.DELISTED.value) == 0)

    def has_result(self, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
        """For a query on `urls`."""
        return select(self.results.c.id).where(self.results.c.url_key == self.urls.c.url_key, *conditions).exists()

    def is_skipped_link(self) -> ColumnElement[bool]:
        """For a query on `urls`: what users are told was skipped. A sitemap that nothing names was only a guess."""
        urls = self.urls
        is_guess = (urls.c.kind == Kind.SITEMAP.value) & urls.c.referrer.is_(None) & (urls.c.reason != "offsite")
        return (urls.c.state == State.SKIPPED.value) & ~is_guess & ~self.has_result()


def final_encoding(results: Table, bodies: Table, override: str) -> ColumnElement[str]:
    """The encoding to read a page's `final_body` in. `override` is the argument `encoding`."""
    return case((results.c.rendered, "utf-8"), else_=override or bodies.c.encoding)
