"""Failing a page that is too large for MySQL's `max_allowed_packet`, so that it cannot stop the job."""

from dataclasses import replace

from sitecrawler.job.database import Database
from sitecrawler.job.records import Changes, Finished, Result, pack_keys
from sitecrawler.urls.responses import ErrorCode, Outcome


def within_packet_limit(db: Database, changes: Changes) -> Changes:
    if db.dialect != "mysql":
        return changes
    too_large = {entry.lease.key for entry in changes.finished if not _fits(db, entry, changes)}
    return replace(
        changes,
        finished=[_failed(entry) if entry.lease.key in too_large else entry for entry in changes.finished],
        items={key: items for key, items in changes.items.items() if key not in too_large},
    )


def _fits(db: Database, entry: Finished, changes: Changes) -> bool:
    rows: list[tuple[object, ...]] = [(item,) for item in changes.items.get(entry.lease.key, ())]
    if result := entry.result:
        rows += [result.body or (), result.exchange or ()]
        rows.append((result.fields, result.elements, result.edits, pack_keys(entry.links)))
    return all(map(db.fits, rows))


def _failed(entry: Finished) -> Finished:
    """`retry=all` fetches it again, once the limit is raised. A page that the job has keeps its stored version."""
    status, previous = entry.result.status if entry.result else None, entry.lease.previous
    error = "larger than the database's max_allowed_packet"
    failure = Result(Outcome.FAILED, status, error=error, error_code=ErrorCode.TOO_LARGE)
    return entry._replace(result=None if previous and previous.has_content else failure, links=[])
