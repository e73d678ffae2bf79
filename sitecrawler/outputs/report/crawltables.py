"""The report's tables about the crawl: what it left out, what it has still to fetch, and every URL."""

from sitecrawler.invocation import Fix
from sitecrawler.job.cuts import CutRule
from sitecrawler.outputs.report import texts
from sitecrawler.outputs.report.advice import Advice, Commands, counted
from sitecrawler.outputs.report.findings import Findings
from sitecrawler.outputs.report.pagetables import TEXT_PLACE, WITH_PAGES
from sitecrawler.outputs.report.referrers import LINKED_FROM
from sitecrawler.outputs.report.table import SOURCE, STATUS, TEXT, TITLE, URL, CellType, Column, Table
from sitecrawler.urls.scope import Skip

MOST_URLS = 150_000
MOST_CUTS = 900

_DEPTH = Column("Depth", CellType.NUMBER, has_menu=True)
_REASON = Column("Reason", CellType.WORDS, has_menu=True)
_SKIP_REASONS = {
    Skip.OFFSITE: "outside the scope",
    Skip.DEPTH: "too many clicks away",
    Skip.FILTERED: "left out by an argument",
    Skip.ROBOTS: "forbidden by robots.txt",
    Skip.TRAP: "part of an endless set of URLs",
    Skip.VARIANT: "another view of a saved page",
    Skip.ACTION: "it may change the site",
    Skip.TOO_LONG: "longer than URLLENGTH_LIMIT",
    Skip.WALL: "a log-in form or a captcha",
}
_WITH_REFERRERS = "LEFT JOIN referrers USING (key)"
_SKIPPED = f"SELECT url, reason, {LINKED_FROM} FROM urls {_WITH_REFERRERS} WHERE outcome = 'skipped'"
_PENDING = f"SELECT url, nullif(outcome, 'pending'), depth, {LINKED_FROM} FROM urls {_WITH_REFERRERS} WHERE is_pending"
# A referrer is given by the number of its own row, which takes a tenth of the room of its URL.
_ORDER = "ORDER BY outcome IN ('skipped', 'pending'), urls.rowid"
_ALL = f"""
WITH places AS (SELECT key AS source_key, row_number() OVER ({_ORDER}) - 1 AS place FROM urls ORDER BY 2 LIMIT ?)
SELECT url, {TEXT_PLACE}, nullif(title, ''), outcome, status, size, round(seconds, 3), depth, section(url), reason,
    coalesce(place, {LINKED_FROM}), coalesce(inlinks, 0)
FROM {WITH_PAGES} {_WITH_REFERRERS} LEFT JOIN places USING (source_key) {_ORDER}
"""


def crawl_tables(findings: Findings, commands: Commands, cuts: list[CutRule]) -> list[Table]:
    reasons = [reason for (reason,) in findings.rows("SELECT DISTINCT reason FROM urls WHERE outcome = 'skipped'")]
    meanings = " ".join(f"{reason}: {meaning}." for reason, meaning in _SKIP_REASONS.items() if reason in reasons)
    pending = Table(
        "pending",
        "Pending",
        "URLs that the crawl has found and has still to fetch.",
        [URL, Column("Earlier outcome", CellType.LABEL, has_menu=True), _DEPTH, SOURCE],
        findings.rows(_PENDING),
        findings.count(_PENDING),
        Advice("pending.txt in the job's folder has them all. To bring it up to date:", commands.export()),
    )
    all_skipped = Advice("skipped.csv in the job's folder has them all. To bring it up to date:", commands.export())
    return [
        *([_patterns(cuts, commands, all_skipped)] if cuts else []),
        Table(
            "skipped",
            "Skipped",
            f"Links that were not fetched. {meanings}",
            [URL, _REASON, SOURCE],
            findings.rows(_SKIPPED),
            findings.count(_SKIPPED),
            all_skipped,
        ),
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
    left_out = f"SELECT 1 FROM {WITH_PAGES} WHERE outcome = 'saved' AND bundle IS NULL"
    if not (count := findings.count(left_out)):
        return None
    text = f"The texts of {counted(count, 'page')} did not fit in the {texts.MOST_BYTES // 10**6} MB kept for them."
    if findings.count(f"{left_out} AND text_file IS NULL"):
        return Advice(f"{text} To write them as files:", commands.export(Fix("text", "all")))
    return Advice(f"{text} Their links open the text files, while this report is in the job's folder.")
