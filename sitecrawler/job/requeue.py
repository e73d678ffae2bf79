"""What a new run queues again: failures, links that changed limits now admit, a refresh, and a spider's log-in."""

from collections import defaultdict

from sqlalchemy import ColumnElement, Connection, or_, select, update

from sitecrawler.job import notes
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.graph import Admit
from sitecrawler.job.records import unpack_keys
from sitecrawler.job.schema import QUEUED, State
from sitecrawler.job.versions import begin_refresh
from sitecrawler.urls.files import WantedFiles, names_a_file
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Distance, Kind
from sitecrawler.urls.responses import Outcome
from sitecrawler.urls.scope import GUESSES, Admission, SkipReason


def retry_failures(db: Database, connection: Connection, *, everything: bool, seeds: list[int]) -> None:
    """Queue transient failures, failed seeds, deferred URLs and walls. Old results stay until new ones replace them."""
    urls, results = db.schema.urls, db.schema.results
    outcomes = [outcome.value for outcome in Outcome]
    worth_it: ColumnElement[bool] = results.c.outcome.in_(outcomes) & results.c.transient.is_(True)
    failed = results.c.outcome == Outcome.FAILED.value
    if everything:
        worth_it = or_(worth_it, failed)
    keys = list(connection.scalars(select(results.c.url_key).where(worth_it)))
    for some in chunks(seeds):
        keys += _failed_seeds(db, connection, some)
    for some in chunks(keys):
        connection.execute(db.schema.requeue(urls.c.url_key.in_(some), urls.c.worker.is_(None)).values(bounced=0))
    connection.execute(db.schema.requeue(urls.c.state == State.DEFERRED.value))
    if db.get(connection, notes.MET_WALLS):  # the note saves going through all skipped URLs at each start
        connection.execute(
            db.schema.requeue(urls.c.state == State.SKIPPED.value, urls.c.reason == SkipReason.WALL.value)
        )
        db.put(connection, notes.MET_WALLS, False)


def _failed_seeds(db: Database, connection: Connection, keys: list[int]) -> list[int]:
    """The seeds that led to no page, with the redirects between."""
    urls, results = db.schema.urls, db.schema.results
    query = select(urls.c.url_key, urls.c.state, results.c.outcome, results.c.links).outerjoin(
        results, results.c.url_key == urls.c.url_key
    )
    failed = []
    chains = {key: [key] for key in keys}
    while chains:
        rows = connection.execute(query.where(urls.c.url_key.in_(list(chains)))).all()
        ends, chains = chains, {}
        for row in rows:
            chain = ends[row.url_key]
            if row.outcome == Outcome.FAILED:
                failed += chain
            elif row.state == State.SKIPPED:
                failed += chain[:-1]
            elif row.outcome == Outcome.REDIRECT:
                chains |= {target: [*chain, target] for target in unpack_keys(row.links)[:1] if target not in chain}
    return failed


def admit_again(db: Database, admit: Admit, *, traps: bool) -> None:
    """Apply changed limits to all that is skipped or pending, and to what was only listed or checked."""
    urls = db.schema.urls
    columns = ("url_key", "url", "unlinked", "depth", "kind", "hints", "state", "reason")
    for rows in db.pages(select(*urls.c[columns]), urls.c.id, size=20_000):
        changes: dict[Admission, list[int]] = defaultdict(list)
        for key, url, unlinked, depth, kind, hints, state, reason, _ in rows:
            is_done = state == State.DONE
            if (is_done and kind not in (Kind.FILE, Kind.CHECK)) or state in (State.LEASED, State.DEFERRED):
                continue
            if traps and reason in GUESSES and (reason != SkipReason.TRAP or hints & Hint.SAMPLED):
                continue
            new = admit(url, Distance(unlinked, depth), _as_found(url, Kind(kind), hints), hints)
            if (not new.skip and new.kind > kind) if is_done else new != (kind, reason):
                changes[new].append(key)

        def apply(connection: Connection, changes: dict[Admission, list[int]] = changes) -> None:
            for (kind, skip), keys in changes.items():
                values = {"state": State.SKIPPED.value, "reason": skip.value} if skip else QUEUED
                for some in chunks(keys):
                    free = update(urls).where(urls.c.url_key.in_(some), urls.c.worker.is_(None))
                    connection.execute(free.values({**values, "kind": kind.value}))

        if changes:
            db.write(apply)


def doubt_pending_links(db: Database, connection: Connection) -> None:
    """Call this when a job is first run with a log-in: its sampled links get the hint `MAY_ACT`.

    They were found while logged out, so nothing has shown that following them as the user changes nothing.
    """
    urls, doubts = db.schema.urls, (Hint.SAMPLED | Hint.NOT_NEXT).value
    is_open = (urls.c.state == State.PENDING.value) | urls.c.reason.in_(GUESSES)
    sampled = update(urls).where(is_open, ~db.schema.has_result(), urls.c.hints.bitwise_and(doubts) == doubts)
    connection.execute(sampled.values(hints=urls.c.hints.bitwise_or(Hint.MAY_ACT.value)))


def _as_found(url: str, kind: Kind, hints: int) -> Kind:
    """The kind that a URL had before the limits reduced it to a link check."""
    if kind is not Kind.CHECK or hints & Hint.ASSET:
        return kind
    return Kind.FILE if names_a_file(url) else Kind.PAGE


def queue_wanted_files(db: Database, wanted: WantedFiles) -> None:
    """Queue the files that only their Content-Type told from pages, and that `files` now asks for."""
    urls, results = db.schema.urls, db.schema.results
    listed = select(urls.c.url_key, urls.c.url, results.c.content_type).where(
        urls.c.url_key == results.c.url_key,
        results.c.outcome == Outcome.FILE.value,
        results.c.status.is_not(None),
        results.c.file.is_(None),
    )
    for rows in db.pages(listed, results.c.id, size=900) if wanted else ():
        keys = [row.url_key for row in rows if wanted.may_include(row.url, row.content_type or "")]
        again = db.schema.requeue(urls.c.url_key.in_(keys), urls.c.state == State.DONE.value)
        db.write(lambda connection, again=again: connection.execute(again))  # type: ignore[misc]


def start_refresh(db: Database, connection: Connection) -> None:
    urls, results = db.schema.urls, db.schema.results
    connection.execute(update(results).where(results.c.difference.is_not(None)).values(difference=None))
    fetched = (urls.c.state == State.DONE.value, urls.c.kind != Kind.FILE.value)
    connection.execute(db.schema.requeue(*fetched).values(bounced=0))
    # No sitemap is stored. But each is read again, and an entry that is still there takes this hint off.
    listed = update(urls).where(db.schema.is_listed(), urls.c.kind != Kind.SITEMAP.value)
    connection.execute(listed.values(hints=urls.c.hints.bitwise_or(Hint.DELISTED.value)))
    begin_refresh(db, connection)
    db.put(connection, notes.REFRESH, "running")


def redo_static_pages(db: Database, connection: Connection) -> None:
    """Queue the pages saved without a browser whose pattern turned out to need one."""
    urls, results, patterns = db.schema.urls, db.schema.results, db.schema.patterns
    needy = select(patterns.c.pattern).where(patterns.c.needs_browser)
    if connection.scalar(needy.limit(1)) is None:
        return
    static = results.c.pattern.in_(needy)
    keys = select(results.c.url_key).where(static)
    connection.execute(db.schema.requeue(urls.c.url_key.in_(keys), urls.c.state == State.DONE.value))
    # Without validators, so that a 304 cannot keep the static version.
    connection.execute(update(results).where(static).values(pattern=None, etag=None, modified=None))


def redo_turned_away(db: Database, connection: Connection) -> None:
    """Queue, once, the URLs that redirected to a question about cookies which has since been refused."""
    urls, results = db.schema.urls, db.schema.results
    if not (keys := db.get(connection, notes.LOG_IN_PAGES)):
        return
    redirects = results.c.outcome == Outcome.REDIRECT.value
    answered = select(urls.c.url).where(urls.c.url_key.in_(keys), urls.c.url_key == results.c.url_key, redirects)
    questions = list(connection.scalars(answered))
    sent_there = select(results.c.url_key).where(redirects, results.c.redirect_to.in_(questions))
    is_due = (urls.c.url_key.in_(sent_there), urls.c.state == State.DONE.value, urls.c.bounced == 0)
    connection.execute(db.schema.requeue(*is_due).values(bounced=1))


def queue_only_log_ins(db: Database) -> bool:
    """Let a spider that logs in by itself do so again, before the rest of a resumed job is requested.

    A job stores no cookies, so this queues the pages that led to a log-in form and defers all other URLs.
    Returns whether there are such pages. If so, resume the deferred URLs once the queue is empty.
    """
    urls = db.schema.urls
    keys = db.recall(notes.LOG_IN_PAGES) or []

    def queue(connection: Connection) -> None:
        connection.execute(update(urls).where(urls.c.state == State.PENDING.value).values(state=State.DEFERRED.value))
        connection.execute(db.schema.requeue(urls.c.url_key.in_(keys), urls.c.worker.is_(None)))

    if keys:
        db.write(queue)
    return bool(keys)
