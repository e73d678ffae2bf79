"""The kinds of link that rest, each with its evidence."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select

from sitecrawler.content.kinds import Evidence
from sitecrawler.content.lessons import value_of
from sitecrawler.job.database import Database
from sitecrawler.job.schema import State
from sitecrawler.urls.scope import GUESSES


@dataclass(frozen=True)
class CutRule:
    label: str  # such as `/w?action=history&title=*`; it is made of the site's text
    reason: str
    skipped: int
    samples: int
    examples: list[str]  # the last samples
    evidence: str  # a sentence


def largest_cuts(db: Database, most: int) -> list[CutRule]:
    return _rules(db, most)


def rule_that_cut(db: Database, key: int) -> CutRule | None:
    cuts = db.schema.cuts
    rules = db.rows(select(cuts.c.rule).where(cuts.c.url_key == key))
    return next(iter(_rules(db, 1, cuts.c.rule == rules[0][0])), None) if rules else None


def _rules(db: Database, most: int, *conditions: ColumnElement[bool]) -> list[CutRule]:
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
