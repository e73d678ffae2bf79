"""Storing what crawls learn about their sites."""

from sqlalchemy import Connection, delete, func, select

from sitecrawler.content.lessons import MOST_LESSONS, MOST_SEEN, Lesson, Seen
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.records import Changes, Learnt

_BYTES_OF_A_HASH = 8  # with its value


class LessonStore:
    """What changes gets a new row, so a worker catches up by reading the rows past the last that it saw."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._last_lesson = self._last_seen = 0
        self._written = 0  # bytes of hashes, since the old ones were last dropped

    def news(self, connection: Connection, worker: int) -> Learnt:
        """At the first call, as much of the latest as a crawl keeps in memory. Afterwards, what was stored since."""
        table, seen = self._db.schema.lessons, self._db.schema.seen
        query = select(table.c.id, table.c.lesson_key, table.c.progress, table.c.value)
        query = query.where(table.c.id > self._last_lesson).order_by(table.c.id.desc()).limit(MOST_LESSONS)
        lessons = connection.execute(query).all()
        others = select(seen.c.id, seen.c.kind, seen.c.data).where(seen.c.id > self._last_seen, seen.c.worker != worker)
        hashes = connection.execute(others.order_by(seen.c.id)).all()
        self._last_lesson = lessons[0].id if lessons else self._last_lesson
        self._last_seen = hashes[-1].id if hashes else self._last_seen
        return Learnt([Lesson(*row[1:]) for row in reversed(lessons)], [(Seen(row[1]), row[2]) for row in hashes])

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
        db.insert(
            connection,
            db.schema.seen,
            [{"worker": worker, "kind": int(kind), "data": data} for kind, data in changes.seen],
        )
        self._written += sum(len(data) for _, data in changes.seen)
        if self._written > sum(MOST_SEEN.values()) * _BYTES_OF_A_HASH:
            self.forget_old_hashes(connection)

    def forget_old_hashes(self, connection: Connection) -> None:
        """Drop those that would no longer fit in a crawl's memory."""
        seen, self._written = self._db.schema.seen, 0
        for kind, most in MOST_SEEN.items():
            room, rows = 2 * most * _BYTES_OF_A_HASH, select(seen.c.id, func.length(seen.c.data))
            for number, size in connection.execute(
                rows.where(seen.c.kind == int(kind)).order_by(seen.c.id.desc())
            ).all():
                if (room := room - size) < 0:
                    connection.execute(delete(seen).where(seen.c.kind == int(kind), seen.c.id < number))
                    break
