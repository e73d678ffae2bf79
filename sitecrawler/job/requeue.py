"""What a new run takes up again: failures, links that other limits now admit, and a refresh."""

from collections import defaultdict

from sqlalchemy import ColumnElement, Connection, or_, select, update

from sitecrawler.job.database import Database, chunks
from sitecrawler.job.graph import Judge
from sitecrawler.job.records import unpack_keys
from sitecrawler.job.schema import QUEUED, State
from sitecrawler.policy.responses import Outcome
from sitecrawler.policy.scope import Skip


def retry_failures(db: Database, connection: Connection, *, everything: bool, seeds: list[int]) -> None:
    """Old results stay until new ones replace them."""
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
        done = update(urls).where(urls.c.url_key.in_(some), urls.c.worker.is_(None))
        connection.execute(done.values({**QUEUED, "bounced": 0}))
    connection.execute(update(urls).where(urls.c.state == State.PARKED.value).values(QUEUED))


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


def judge_again(db: Database, judge: Judge, *, traps: bool) -> None:
    """Apply changed limits to all that is skipped or pending."""
    urls = db.schema.urls
    query = select(urls.c.url_key, urls.c.url, urls.c.depth, urls.c.state, urls.c.reason, urls.c.barren)
    for rows in db.pages(query, urls.c.id, size=20_000):
        changes: dict[Skip | None, list[int]] = defaultdict(list)
        for key, url, depth, state, reason, barren, _ in rows:
            if state not in (State.PENDING, State.SKIPPED) or (reason == Skip.TRAP and barren and traps):
                continue
            if (skip := judge(url, depth)) != reason:
                changes[skip].append(key)

        def apply(connection: Connection, changes: dict[Skip | None, list[int]] = changes) -> None:
            for skip, keys in changes.items():
                values = {"state": State.SKIPPED.value, "reason": skip.value} if skip else QUEUED
                for some in chunks(keys):
                    waiting = (urls.c.url_key.in_(some), urls.c.worker.is_(None), urls.c.state != State.DONE.value)
                    connection.execute(update(urls).where(*waiting).values(values))

        if changes:
            db.write(apply)


def start_refresh(db: Database, connection: Connection) -> None:
    urls, results = db.schema.urls, db.schema.results
    connection.execute(update(results).where(results.c.difference.is_not(None)).values(difference=None))
    never_requested = select(results.c.url_key).where(
        results.c.outcome == Outcome.FILE.value, results.c.status.is_(None)
    )
    done = update(urls).where(urls.c.state == State.DONE.value, urls.c.url_key.not_in(never_requested))
    connection.execute(done.values({**QUEUED, "bounced": 0}))
    db.put(connection, "refresh", "running")
