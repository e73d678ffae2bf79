"""The report's tables about saved pages, and about the URLs that the crawl skipped or has still to fetch."""

from collections.abc import Iterator
from functools import partial

from sitecrawler.invocation import Fix
from sitecrawler.job.cuts import CutRule
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.changes import last_changes
from sitecrawler.outputs.diffs import within
from sitecrawler.outputs.plurals import counted
from sitecrawler.outputs.report.advice import Advice, Commands
from sitecrawler.outputs.report.findings import LINKED_FROM, MOST_TEXT_BYTES, Findings
from sitecrawler.outputs.report.table import SOURCE, STATUS, TEXT, TITLE, URL, CellType, Column, Table
from sitecrawler.urls.scope import SkipReason

# The number of the bundle that holds the page's text, or else its file.
_TEXT_PLACE = "coalesce(bundle, text_file)"
_WITH_PAGES = "urls LEFT JOIN pages USING (key)"

_DUPLICATES = f"SELECT url, {_TEXT_PLACE}, title, duplicate_of FROM {_WITH_PAGES} WHERE duplicate_of IS NOT NULL"
_ORPHANS = f"""
SELECT url, {_TEXT_PLACE}, title FROM {_WITH_PAGES} JOIN referrers USING (key)
WHERE outcome = 'saved' AND (depth IS NULL OR origin = 'sitemap' AND key NOT IN (SELECT key FROM other_links))
"""
_CHANGES = "SELECT key FROM urls WHERE change IS NOT NULL"
_SECTIONS = """
SELECT section(url), sum(outcome = 'saved') AS saved, sum(outcome = 'failed'), sum(outcome = 'redirect'),
    sum(outcome = 'file'), sum(outcome = 'skipped'), sum(is_pending),
    round(avg(CASE WHEN outcome = 'saved' THEN size END)), round(avg(CASE WHEN outcome = 'saved' THEN seconds END), 3)
FROM urls GROUP BY 1 HAVING saved ORDER BY saved DESC, 1
"""

MOST_URLS = 150_000
MOST_CUTS = 900
_LONGEST_DIFF = 2000  # characters

_DEPTH = Column("Depth", CellType.NUMBER, has_menu=True)
_REASON = Column("Reason", CellType.WORDS, has_menu=True)
_SKIP_REASONS = {
    SkipReason.OFFSITE: "outside the scope",
    SkipReason.DEPTH: "too many clicks away",
    SkipReason.FILTERED: "left out by an argument",
    SkipReason.ROBOTS: "forbidden by robots.txt",
    SkipReason.TRAP: "part of an endless set of URLs",
    SkipReason.VARIANT: "another view of a saved page",
    SkipReason.ACTION: "it may change the site",
    SkipReason.MISSING: "other IDs gave the same page",
    SkipReason.TOO_LONG: "longer than URLLENGTH_LIMIT",
    SkipReason.WALL: "a log-in form, a captcha or a question about cookies",
}
_WITH_REFERRERS = "LEFT JOIN referrers USING (key)"
_SKIPPED = f"SELECT url, reason, {LINKED_FROM} FROM urls {_WITH_REFERRERS} WHERE outcome = 'skipped'"
_PENDING = f"SELECT url, nullif(outcome, 'pending'), depth, {LINKED_FROM} FROM urls {_WITH_REFERRERS} WHERE is_pending"
# A referrer is given by the number of its own row, which takes a tenth of the room of its URL.
_ORDER = "ORDER BY outcome IN ('skipped', 'pending'), urls.rowid"
_ALL = f"""
WITH places AS (SELECT key AS source_key, row_number() OVER ({_ORDER}) - 1 AS place FROM urls ORDER BY 2 LIMIT ?)
SELECT url, {_TEXT_PLACE}, nullif(title, ''), outcome, status, size, round(seconds, 3), depth, section(url), reason,
    coalesce(place, {LINKED_FROM}), coalesce(inlinks, 0)
FROM {_WITH_PAGES} {_WITH_REFERRERS} LEFT JOIN places USING (source_key) {_ORDER}
"""


def page_tables(findings: Findings, commands: Commands) -> list[Table]:
    command = commands.export("-O", "pages.csv", Fix("FEED_EXPORT_FIELDS", "+description,+bytes,+seconds"))
    export = Advice("This export has every page:", command)
    table = partial(_table, findings, export=export)
    tables = [
        table(
            f"{name}s",
            f"Missing and duplicate {name}s",
            f"Search engines show a page's {name}, so each should have its own."
            " Duplicates, redirects and pages with another canonical URL are left out.",
            [
                URL,
                TEXT,
                Column("Problem", CellType.LABEL, has_menu=True),
                Column(name.capitalize(), CellType.WORDS),
                Column("Pages with it", CellType.NUMBER),
            ],
            _missing_or_shared(name),
        )
        for name in ("title", "description")
    ]
    tables += [
        table(
            "duplicates",
            "Duplicates",
            "Pages whose text is the same as an earlier page's.",
            [URL, TEXT, TITLE, Column("Same text as", CellType.URL)],
            _DUPLICATES,
        ),
        table(
            "orphans",
            "Only in the sitemap",
            "No chain of links that the crawl has followed leads to these pages from the seed.",
            [URL, TEXT, TITLE],
            _ORPHANS,
        ),
        table(
            "sections",
            "Sections",
            "The folders that have saved pages. Size and time are the means of those pages.",
            [
                Column("Section", CellType.WORDS),
                *(Column(title, CellType.NUMBER) for title in "Saved Failed Redirect File Skipped Pending".split()),
                Column("Size", CellType.BYTES),
                Column("Time", CellType.SECONDS),
            ],
            _SECTIONS,
        ),
    ]
    return tables


def change_table(job: JobReader, findings: Findings, commands: Commands) -> Table:
    def rows() -> Iterator[tuple[str | int | None, ...]]:
        for page in last_changes(job, (key for (key,) in findings.rows(_CHANGES))):
            (place,) = next(findings.rows(f"SELECT {_TEXT_PLACE} FROM {_WITH_PAGES} WHERE key = ?", page.key))
            lines = [*page.field_changes(), page.diff] if page.change == "changed" else []
            title = (page.before or page).title if page.change == "removed" else page.title
            yield page.url, place, page.change, title, within("\n".join(lines).strip(), _LONGEST_DIFF) or None

    return Table(
        "changes",
        "Changes in the last refresh",
        "Pages and files that the last refresh found added, changed or removed.",
        [URL, TEXT, Column("Change", CellType.LABEL, has_menu=True), TITLE, Column("What changed", CellType.DIFF)],
        rows(),
        findings.count(_CHANGES),
        Advice("This export has every change:", commands.export("--changed", "-O", "changed.csv")),
    )


def _table(
    findings: Findings, name: str, title: str, about: str, columns: list[Column], query: str, export: Advice
) -> Table:
    return Table(name, title, about, columns, findings.rows(query), findings.count(query), export)


def _missing_or_shared(column: str) -> str:
    return f"""
    SELECT url, place, CASE WHEN value IS NULL THEN 'missing' ELSE 'duplicate' END, value,
        CASE WHEN value IS NOT NULL THEN sharers END
    FROM (
        SELECT url, {_TEXT_PLACE} AS place, nullif({column}, '') AS value,
            count(*) OVER (PARTITION BY {column}) AS sharers
        FROM {_WITH_PAGES} WHERE is_distinct AND redirect_to IS NULL
    ) WHERE value IS NULL OR sharers > 1 ORDER BY value IS NULL, sharers DESC, value, url
    """


def crawl_tables(findings: Findings, commands: Commands, cuts: list[CutRule]) -> list[Table]:
    reasons = [reason for (reason,) in findings.rows("SELECT DISTINCT reason FROM urls WHERE outcome = 'skipped'")]
    meanings = " ".join(f"{reason}: {meaning}." for reason, meaning in _SKIP_REASONS.items() if reason in reasons)
    about_skipped = f"Links that were not fetched. {meanings}"
    pending = _table(
        findings,
        "pending",
        "Pending",
        "URLs that the crawl has found and has still to fetch.",
        [URL, Column("Earlier outcome", CellType.LABEL, has_menu=True), _DEPTH, SOURCE],
        _PENDING,
        Advice("pending.txt in the job's folder has them all. To bring it up to date:", commands.export()),
    )
    all_skipped = Advice("skipped.csv in the job's folder has them all. To bring it up to date:", commands.export())
    return [
        *([_patterns(cuts, commands, all_skipped)] if cuts else []),
        _table(findings, "skipped", "Skipped", about_skipped, [URL, _REASON, SOURCE], _SKIPPED, all_skipped),
        *([pending] if pending.total else []),
        Table(
            "all",
            "All URLs",
            "Every URL that the crawl found. Depth is in clicks from the seed; time is until the response began."
            " Inlinks counts the pages that link to the URL, and the first of them is named.",
            [
                URL,
                TEXT,
                TITLE,
                Column("Outcome", CellType.LABEL, has_menu=True),
                STATUS,
                Column("Size", CellType.BYTES),
                Column("Time", CellType.SECONDS),
                _DEPTH,
                Column("Section", CellType.LABEL, has_menu=True),
                _REASON,
                Column(SOURCE.title, CellType.REFERRER),
                Column("Inlinks", CellType.NUMBER),
            ],
            findings.rows(_ALL, MOST_URLS),
            findings.count("SELECT 1 FROM urls"),
            Advice(
                "This export has every URL with a result, and writes skipped.csv and pending.txt in the job's folder:",
                commands.export("-O", "urls.csv", Fix("FEED_EXPORT_FIELDS", "+bytes,+seconds")),
            ),
            most=MOST_URLS,
            advice=_advice_on_texts(findings, commands),
        ),
    ]


def _patterns(cuts: list[CutRule], commands: Commands, export: Advice) -> Table:
    largest = f" These are the {MOST_CUTS} largest; skipped.csv has every URL." if len(cuts) == MOST_CUTS else ""
    return Table(
        "patterns",
        "Patterns that were cut",
        f"The crawl stopped following these kinds of URL after samples of them gave nothing new.{largest}",
        [
            Column("Pattern", CellType.WORDS),
            _REASON,
            Column("URLs skipped", CellType.NUMBER),
            Column("Evidence", CellType.WORDS),
            Column("Samples", CellType.URLS),
        ],
        [(cut.label, cut.reason, cut.skipped, cut.evidence, " ".join(cut.examples) or None) for cut in cuts],
        len(cuts),
        export,
        advice=Advice(
            "If one of them has pages that you need, this follows them all:", commands.crawl(Fix("traps", "off"))
        ),
    )


def _advice_on_texts(findings: Findings, commands: Commands) -> Advice | None:
    left_out = f"SELECT 1 FROM {_WITH_PAGES} WHERE outcome = 'saved' AND bundle IS NULL"
    if not (count := findings.count(left_out)):
        return None
    text = f"The texts of {counted(count, 'page')} did not fit in the {MOST_TEXT_BYTES // 10**6} MB kept for them."
    if findings.count(f"{left_out} AND text_file IS NULL"):
        return Advice(f"{text} To write them as files:", commands.export(Fix("text", "all")))
    return Advice(f"{text} Their links open the text files, while this report is in the job's folder.")
