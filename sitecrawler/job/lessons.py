"""Storing what crawls learn about their sites, and which URLs each rule has cut."""

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from sitecrawler.content.lessons import MOST_LESSONS, Lesson
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.records import Changes
from sitecrawler.job.schema import QUEUED, State
from sitecrawler.policy.scope import Skip


class LessonStore:
    """A lesson that changes gets a new row, so a worker catches up by reading the rows past the last that it saw."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._seen: int | None = None

    def news(self, connection: Connection) -> list[Lesson]:
        """At the first call, the latest lessons. Afterwards, those that were stored since."""
        table = self._db.schema.lessons
        query = select(table.c.id, table.c.lesson_key, table.c.progress, table.c.value)
        if self._seen is not None:
            query = query.where(table.c.id > self._seen)
        rows = connection.execute(query.order_by(table.c.id.desc()).limit(MOST_LESSONS)).all()
        self._seen = rows[0].id if rows else self._seen or 0
        return [Lesson(*row[1:]) for row in reversed(rows)]

    def store(self, connection: Connection, changes: Changes) -> set[int]:
        """Call it after the skips are stored. Returns the hosts that now have more to fetch."""
        db, table, cuts = self._db, self._db.schema.lessons, self._db.schema.cuts
        for some in chunks(changes.lessons):
            among = table.c.lesson_key.in_([lesson.key for lesson in some])
            if db.shared:
                theirs = dict(connection.execute(select(table.c.lesson_key, table.c.progress).where(among)).all())
                some = [lesson for lesson in some if lesson.progress >= theirs.get(lesson.key, 0)]
            connection.execute(delete(table).where(table.c.lesson_key.in_([lesson.key for lesson in some])))
            rows = [{"lesson_key": key, "progress": progress, "value": value} for key, progress, value in some]
            db.insert(connection, table, rows)
        for keys in chunks(changes.cuts):
            connection.execute(delete(cuts).where(cuts.c.url_key.in_(keys)))
        db.insert(connection, cuts, [{"url_key": key, "rule": rule} for key, rule in changes.cuts.items()])
        return {host for rule in set(changes.reopened) for host in self._reopen(connection, rule)}

    def _reopen(self, connection: Connection, rule: int) -> list[int]:
        urls, cuts = self._db.schema.urls, self._db.schema.cuts
        is_cut: ColumnElement[bool] = urls.c.url_key.in_(select(cuts.c.url_key).where(cuts.c.rule == rule))
        # Written so that the queue's index, which would go through every skipped URL, is not chosen.
        is_cut &= (func.abs(urls.c.state) == State.SKIPPED.value) & urls.c.reason.in_([Skip.VARIANT, Skip.TRAP])
        hosts = list(connection.scalars(select(urls.c.host).where(is_cut).distinct()))
        connection.execute(update(urls).where(is_cut).values(QUEUED))
        connection.execute(delete(cuts).where(cuts.c.rule == rule))
        return hosts
