"""The report's tables and charts, streamed from the job."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import case, select

from sitecrawler.job.database import Database, chunks
from sitecrawler.job.items import described
from sitecrawler.job.records import unpack_keys
from sitecrawler.job.schema import State
from sitecrawler.policy.responses import Outcome
from sitecrawler.policy.urls import path_of, readable, site_of

Rows = Iterator[list[Any]]

_BARS = 12
_LONGEST_CHAIN = 25


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    about: str
    columns: list[str]
    rows: Rows


def tables(db: Database) -> list[Table]:
    results, urls = db.schema.results, db.schema.urls
    saved = results.c.outcome == Outcome.SAVED.value
    return [
        Table(
            "broken",
            "Broken links",
            "One row for each page that links to a URL that failed, directly or through redirects.",
            ["Broken URL", "Problem", "Linked from", "Title of that page"],
            _broken_links(db),
        ),
        Table(
            "redirects",
            "Redirects",
            "Linking straight to the final URL saves visitors each hop.",
            ["URL", "Status", "Hops", "Through", "Final URL", "Ends as"],
            _redirect_chains(db),
        ),
        Table(
            "duplicates",
            "Duplicates",
            "Pages whose text is the same as an earlier page's.",
            ["URL", "Title", "Same text as"],
            _items(db, ("url", "title", "duplicate_of"), results.c.original.is_not(None)),
        ),
        Table(
            "orphans",
            "Only in the sitemap",
            "No chain of links leads to these pages from the seed.",
            ["URL", "Title"],
            _items(db, ("url", "title"), saved & urls.c.unlinked),
        ),
        Table(
            "skipped",
            "Skipped",
            "Links that were not fetched: offsite (outside the scope), depth (too many clicks away), filtered"
            " (left out by an argument), robots (forbidden by robots.txt), trap (endless) or too_long.",
            ["URL", "Reason", "Linked from"],
            _skipped(db),
        ),
        Table(
            "all",
            "All URLs",
            "Every URL that reached a result.",
            ["URL", "Outcome", "Status", "Depth", "Title"],
            _items(db, ("url", "outcome", "status", "depth", "title")),
        ),
    ]


def charts(db: Database) -> dict[str, list[tuple[str, int]]]:
    urls, results = db.schema.urls, db.schema.results
    depths: Counter[int | None] = Counter()
    statuses: Counter[str] = Counter()
    sections: Counter[tuple[str, str]] = Counter()
    query = select(urls.c.url, case((~urls.c.unlinked, urls.c.depth)), results.c.outcome, results.c.status).where(
        urls.c.url_key == results.c.url_key
    )
    for rows in db.pages(query, results.c.id, size=10_000):
        for url, depth, outcome, status, _ in rows:
            statuses[str(status or ("file, not requested" if outcome == Outcome.FILE else "no reply"))] += 1
            if outcome == Outcome.SAVED:
                depths[None if depth is None else min(depth, _BARS - 1)] += 1
                first, slash, _ = path_of(url)[1:].partition("/")
                sections[site_of(url), f"/{first}/" if slash else "/"] += 1
        if len(sections) > 50_000:
            sections = Counter(dict(sections.most_common(5_000)))
    one_site = len({site for site, _ in sections}) == 1
    largest = [
        (readable(path if one_site else site + path), count) for (site, path), count in sections.most_common(_BARS)
    ]
    rest = depths.total() - sum(count for _, count in largest)
    labels = {None: "sitemap only", _BARS - 1: f"{_BARS - 1} or more"}
    return {
        "Pages by clicks from the seed": [
            (labels.get(depth, str(depth)), depths[depth]) for depth in [*range(_BARS), None] if depths[depth]
        ],
        "URLs by status": sorted(statuses.items()),
        "Pages by section": [*largest, ("others", rest)] if rest else largest,
    }


def _items(db: Database, names: tuple[str, ...], *conditions: Any) -> Rows:
    everything = described(db)
    query = everything.with_only_columns(*(everything.selected_columns[name] for name in names)).where(*conditions)
    for rows in db.pages(query, db.schema.results.c.id):
        for row in rows:
            yield list(row[: len(names)])


def _skipped(db: Database) -> Rows:
    urls = db.schema.urls
    referrer, has_result = db.schema.url_of(urls.c.referrer), db.schema.has_result()
    # `+ 0` keeps the planner on the order of ids; by the state's index it would sort all rows for each page.
    query = select(urls.c.url, urls.c.reason, referrer).where(urls.c.state + 0 == State.SKIPPED.value, ~has_result)
    for rows in db.pages(query, urls.c.id):
        yield from (list(row[:3]) for row in rows)


def _chains(db: Database) -> Iterator[tuple[Any, list[str], Any]]:
    """Each redirect, the URLs that it leads through, and the row of the last."""
    urls, results = db.schema.urls, db.schema.results
    columns = (results.c[name] for name in ("outcome", "status", "error", "redirect_to", "links"))
    query = select(urls.c.url_key, urls.c.url, urls.c.reason, *columns)
    steps = query.outerjoin(results, results.c.url_key == urls.c.url_key)
    redirects = query.where(results.c.url_key == urls.c.url_key, results.c.redirect_to.is_not(None))
    for rows in db.pages(redirects, results.c.id, size=500):
        chains = {row.url_key: [row] for row in rows}
        for _ in range(_LONGEST_CHAIN):
            targets = {
                key: unpack_keys(chain[-1].links)[0]
                for key, chain in chains.items()
                if chain[-1].redirect_to and chain[-1].links and (len(chain) == 1 or chain[-1].url_key != key)
            }
            found = {row.url_key: row for row in db.rows(steps.where(urls.c.url_key.in_(set(targets.values()))))}
            if not found:
                break
            for key, target in targets.items():
                chains[key] += [found[target]] if target in found else []
        for chain in chains.values():
            yield chain[0], [step.redirect_to for step in chain[:-1]] or [chain[0].redirect_to], chain[-1]


def _redirect_chains(db: Database) -> Rows:
    for first, hops, last in _chains(db):
        ending = last.error or last.outcome or (f"skipped: {last.reason}" if last.reason else "pending")
        yield [first.url, first.status, len(hops), " → ".join(hops[:-1]), hops[-1], ending]


def _broken_links(db: Database) -> Rows:
    """Only the failed keys are held in memory; the pages that link to them stream past."""
    urls, results = db.schema.urls, db.schema.results
    joined = urls.c.url_key == results.c.url_key
    failed = select(urls.c.url_key, urls.c.url, results.c.error).where(joined, results.c.error.is_not(None))
    broken = {row[0]: row[1:3] for rows in db.pages(failed, results.c.id) for row in rows}
    if not broken:
        return
    unlinked = set(broken)
    behind: dict[int, int] = {}
    for first, hops, last in _chains(db):
        if last.error and first.url_key not in broken:
            broken[first.url_key] = (first.url, f"{last.error} at {hops[-1]}")
            behind[first.url_key] = last.url_key
    pages = select(urls.c.url, results.c.title, results.c.links).where(joined, results.c.extraction.is_not(None))
    for rows in db.pages(pages, results.c.id, size=500):
        for url, title, links, _ in rows:
            for key in sorted(broken.keys() & unpack_keys(links)):
                unlinked -= {key, behind.get(key)}
                yield [*broken[key], url, title]
    source = select(urls.c.url_key, db.schema.url_of(urls.c.referrer))
    for keys in chunks(unlinked):
        for key, referrer in db.rows(source.where(urls.c.url_key.in_(keys))):
            yield [*broken[key], referrer, None]
