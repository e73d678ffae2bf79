"""The report's tables about the crawl: what it left out, what it has still to fetch, and every URL."""

from sitecrawler.outputs.report import texts
from sitecrawler.outputs.report.advice import Advice, Commands, counted
from sitecrawler.outputs.report.findings import Findings
from sitecrawler.outputs.report.pagetables import TEXT_PLACE, WITH_PAGES
from sitecrawler.outputs.report.table import SOURCE, STATUS, TEXT, TITLE, URL, CellType, Column, Table

MOST_URLS = 150_000

_DEPTH = Column("Depth", CellType.NUMBER, has_menu=True)
_REASON = Column("Reason", CellType.LABEL, has_menu=True)
_SKIP_REASONS = {
    "offsite": "outside the scope",
    "depth": "too many clicks away",
    "filtered": "left out by an argument",
    "robots": "forbidden by robots.txt",
    "trap": "part of an endless set of URLs",
    "variant": "another view of a saved page",
    "action": "it may change the site",
    "too_long": "longer than URLLENGTH_LIMIT",
    "wall": "a log-in form or a captcha",
}
_SKIPPED = "SELECT url, reason, referrer FROM urls WHERE outcome = 'skipped'"
_PENDING = "SELECT url, nullif(outcome, 'pending'), depth, referrer FROM urls WHERE is_pending"
_ALL = f"""
SELECT url, {TEXT_PLACE}, nullif(title, ''), outcome, status, size, round(seconds, 3), depth, section(url), reason
FROM {WITH_PAGES} ORDER BY outcome IN ('skipped', 'pending'), urls.rowid
"""


def crawl_tables(findings: Findings, commands: Commands) -> list[Table]:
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
    return [
        Table(
            "skipped",
            "Skipped",
            f"Links that were not fetched. {meanings}",
            [URL, _REASON, SOURCE],
            findings.rows(_SKIPPED),
            findings.count(_SKIPPED),
            Advice("skipped.csv in the job's folder has them all. To bring it up to date:", commands.export()),
        ),
        *([pending] if pending.total else []),
        Table(
            "all",
            "All URLs",
            "Every URL that the crawl found. Depth is in clicks from the seed; time is until the response began.",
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
            ],
            findings.rows(_ALL),
            findings.count("SELECT 1 FROM urls"),
            Advice(
                "This export has every URL with a result, and writes skipped.csv and pending.txt in the job's folder:",
                commands.export("-O", "urls.csv", "-s", "FEED_EXPORT_FIELDS=+bytes,+seconds"),
            ),
            most=MOST_URLS,
            advice=_advice_on_texts(findings, commands),
        ),
    ]


def _advice_on_texts(findings: Findings, commands: Commands) -> Advice | None:
    left_out = f"SELECT 1 FROM {WITH_PAGES} WHERE outcome = 'saved' AND bundle IS NULL"
    if not (count := findings.count(left_out)):
        return None
    text = f"The texts of {counted(count, 'page')} did not fit in the {texts.MOST_BYTES // 10**6} MB kept for them."
    if findings.count(f"{left_out} AND text_file IS NULL"):
        return Advice(f"{text} To write them as files:", commands.export("-a", "text=all"))
    return Advice(f"{text} Their links open the text files, while this report is in the job's folder.")
