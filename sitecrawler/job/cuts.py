"""Leaving out the kinds of link that add nothing, such as sort orders and calendars.

The crawl samples each kind of link, and stops following one whose samples bring nothing new: that kind "rests".
Each URL that was skipped for this, or was such a sample, has a row in `cuts` that names its kind. When a run ends,
the samples of resting kinds move from `results` to `aside`, where no output looks. Their bodies stay, so they
can come back without a request.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select, update

from sitecrawler.content.memory import value_of
from sitecrawler.content.sampling import Evidence
from sitecrawler.job import notes
from sitecrawler.job.database import Database, chunks
from sitecrawler.job.records import Changes
from sitecrawler.job.results import choose_originals
from sitecrawler.job.schema import State
from sitecrawler.job.versions import Replacement, keep_versions
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.scope import GUESSES, SkipReason


@dataclass(frozen=True)
class CutRule:
    """A kind of link that is no longer followed, as the user is told of it."""

    label: str  # such as `/w?action=history&title=*`; it is made of the site's text
    reason: str
    skipped: int
    samples: int
    examples: list[str]  # the last samples
    evidence: str  # a sentence


def store_cuts(db: Database, connection: Connection, changes: Changes) -> set[int]:
    """Call it after the skips are stored. Returns the hosts that now have more to fetch."""
    cuts = db.schema.cuts
    db.delete(connection, cuts, changes.cuts)
    db.insert(connection, cuts, [{"url_key": key, "rule": rule} for key, rule in changes.cuts.items() if rule])
    return {host for rule, most in changes.woken.items() for host in _requeue_kind(db, connection, rule, most)}


def _requeue_kind(db: Database, connection: Connection, rule: int, most: int | None) -> set[int]:
    """Queue the skipped URLs of one kind of link: all, or the first `most` in the order of their keys."""
    urls, cuts, aside = db.schema.urls, db.schema.cuts, db.schema.aside
    query = select(urls.c.url_key, urls.c.host).where(
        cuts.c.rule == rule,
        urls.c.url_key == cuts.c.url_key,
        # Written so that the queue's index, which would go through every skipped URL, is not chosen.
        func.abs(urls.c.state) == State.SKIPPED.value,
        urls.c.reason.in_(GUESSES),
        ~select(aside.c.url_key).where(aside.c.url_key == urls.c.url_key).exists(),
    )
    hosts: set[int] = set()
    while rows := connection.execute(query.order_by(cuts.c.url_key).limit(most or 900)).all():
        keys = [row[0] for row in rows]
        connection.execute(db.schema.requeue(urls.c.url_key.in_(keys)))
        db.delete(connection, cuts, keys)
        hosts.update(row[1] for row in rows)
        if most:
            break
    return hosts


def set_samples_aside(db: Database, connection: Connection, *, traps: bool) -> None:
    """Set aside the samples of resting kinds, and bring back the others. Without `traps`, only walls are set aside."""
    schema = db.schema
    urls, cuts, lessons, results, aside = schema.urls, schema.cuts, schema.lessons, schema.results, schema.aside
    resting: dict[str, list[int]] = defaultdict(list)
    for rule, value in connection.execute(
        select(lessons.c.lesson_key, lessons.c.value).where(lessons.c.lesson_key.in_(select(cuts.c.rule).distinct()))
    ):
        if (evidence := value_of(value))["rests"] and (traps or evidence["reason"] == SkipReason.WALL):
            resting[evidence["reason"]].append(rule)
    still_resting = {rule for rules in resting.values() for rule in rules}
    set_aside = select(aside.c.url_key, cuts.c.rule).join(cuts, cuts.c.url_key == aside.c.url_key)
    set_aside = set_aside.join(urls, urls.c.url_key == aside.c.url_key).where(urls.c.state == State.SKIPPED.value)
    back = [key for key, rule in connection.execute(set_aside) if rule not in still_resting]
    _move(db, connection, back, aside, results, state=State.DONE.value, reason=None)
    for reason, rules in resting.items():
        conditions: list[ColumnElement[bool]] = [
            urls.c.url_key == cuts.c.url_key,
            results.c.url_key == cuts.c.url_key,
            func.abs(urls.c.state) == State.DONE.value,
            ~select(schema.items.c.id).where(schema.items.c.url_key == cuts.c.url_key).exists(),
        ]
        if reason in (
            SkipReason.VARIANT,
            SkipReason.TRAP,
        ):  # a link with a name of its own, or a sitemap, may have come since
            conditions.append(urls.c.hints.bitwise_and((Hint.SAMPLED | Hint.LISTED).value) == Hint.SAMPLED.value)
        for some in chunks(rules):
            keys = connection.scalars(select(cuts.c.url_key).where(cuts.c.rule.in_(some), *conditions)).all()
            if db.get(connection, notes.REFRESHES):
                keep_versions(db, connection, [Replacement(key) for key in keys])
            _move(db, connection, keys, results, aside, state=State.SKIPPED.value, reason=reason)
            if keys and reason == SkipReason.WALL:
                db.put(connection, notes.MET_WALLS, True)


def _move(
    db: Database, connection: Connection, keys: Sequence[int], source: Table, target: Table, **values: object
) -> None:
    urls, results = db.schema.urls, db.schema.results
    names = [column.name for column in results.columns if column.name not in ("id", "original")]
    for some in chunks(keys):
        copies = connection.scalars(select(results.c.url_key).where(results.c.original.in_(some))).all()
        among = source.c.url_key.in_(some)
        connection.execute(insert(target).from_select(names, select(*(source.c[name] for name in names)).where(among)))
        connection.execute(delete(source).where(among))
        connection.execute(update(urls).where(urls.c.url_key.in_(some)).values(**values))
        choose_originals(db, connection, [*some, *copies])


def rule_that_cut(db: Database, key: int) -> CutRule | None:
    cuts = db.schema.cuts
    rules = db.rows(select(cuts.c.rule).where(cuts.c.url_key == key))
    return next(iter(largest_cuts(db, 1, cuts.c.rule == rules[0][0])), None) if rules else None


def largest_cuts(db: Database, most: int, *conditions: ColumnElement[bool]) -> list[CutRule]:
    """Return the rules that have skipped the most URLs."""
    urls, cuts, lessons = db.schema.urls, db.schema.cuts, db.schema.lessons
    still_cut = (urls.c.state == State.SKIPPED.value, urls.c.reason.in_(GUESSES))
    query = select(cuts.c.rule, func.max(urls.c.reason), func.count())
    query = query.where(cuts.c.url_key == urls.c.url_key, *still_cut, *conditions).group_by(cuts.c.rule)
    counted = db.rows(query.order_by(func.count().desc(), cuts.c.rule).limit(most))
    wanted = lessons.c.lesson_key.in_([row[0] for row in counted])
    known = {
        key: Evidence(**value_of(value))
        for key, value in db.rows(select(lessons.c.lesson_key, lessons.c.value).where(wanted))
    }
    return [
        CutRule(evidence.label, reason, count, evidence.dry, evidence.examples, evidence.describe())
        for rule, reason, count in counted
        if (evidence := known.get(rule))
    ]
