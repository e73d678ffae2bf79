"""Letting a spider that logs in by itself do so again, before the rest of a resumed job is requested."""

from sqlalchemy import Connection, update

from sitecrawler.job import notes
from sitecrawler.job.database import Database
from sitecrawler.job.schema import QUEUED, State


def queue_only_log_ins(db: Database) -> bool:
    """A job stores no cookies, so this queues the pages that led to a log-in form and defers all other URLs.

    Returns whether there are such pages. If so, resume the deferred URLs once the queue is empty.
    """
    urls = db.schema.urls
    keys = db.recall(notes.LOG_IN_PAGES) or []

    def queue(connection: Connection) -> None:
        connection.execute(update(urls).where(urls.c.state == State.PENDING.value).values(state=State.DEFERRED.value))
        connection.execute(update(urls).where(urls.c.url_key.in_(keys), urls.c.worker.is_(None)).values(QUEUED))

    if keys:
        db.write(queue)
    return bool(keys)
