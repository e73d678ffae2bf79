"""The top of the report: its totals, its notices and its charts."""

from typing import NamedTuple

from sitecrawler.outputs.report.advice import Advice, Commands, counted
from sitecrawler.outputs.report.findings import Findings
from sitecrawler.urls.responses import Outcome

_MOST_BARS = 12


class Bar(NamedTuple):
    label: str
    value: object  # what a click on it filters all URLs by
    size: int


class Chart(NamedTuple):
    title: str
    column: str  # of the table of all URLs
    outcome: str  # the only outcome that it counts, if any
    bars: list[Bar]


def totals(findings: Findings) -> dict[str, int]:
    """Return the counts that `status` prints, under the same names."""
    counts = dict(findings.rows("SELECT outcome, count(*) FROM urls GROUP BY outcome"))
    counts["pending"] = findings.count("SELECT 1 FROM urls WHERE is_pending")
    return {name: counts.get(name, 0) for name in (*Outcome, "skipped", "pending")}


def notices(findings: Findings, commands: Commands) -> list[Advice]:
    found = []
    if pending := findings.count("SELECT 1 FROM urls WHERE is_pending"):
        text = f"The crawl has not finished: {counted(pending, 'URL is', 'URLs are')} pending."
        if again := findings.count("SELECT 1 FROM urls WHERE is_pending AND outcome != 'pending'"):
            text += f" Of those, {again:,} {'was' if again == 1 else 'were'} fetched before, and also count"
            text += f"{'s' * (again == 1)} under the earlier outcome."
        found.append(Advice(f"{text} If the crawl is not running, this continues it:", commands.crawl()))
    if unreadable := findings.count("SELECT 1 FROM unreadable"):
        text = f"{counted(unreadable, 'page')} could not be read, so {'its' if unreadable == 1 else 'their'} links"
        found.append(Advice(f'{text} were not checked. See the table "Could not be read".'))
    return found


def charts(findings: Findings) -> list[Chart]:
    def chart(title: str, column: str, outcome: str, query: str, blank: str = "") -> Chart:
        groups = findings.count(query)
        rows = findings.rows(f"{query} LIMIT {_MOST_BARS}")
        bars = [Bar(blank, "", size) if value is None else Bar(str(value), value, size) for value, size in rows]
        return Chart(f"{title} ({_MOST_BARS} of {groups:,})" if groups > _MOST_BARS else title, column, outcome, bars)

    saved = "FROM urls WHERE outcome = 'saved' GROUP BY 1"
    return [
        chart(
            "Saved pages by clicks from the seed",
            "Depth",
            Outcome.SAVED,
            f"SELECT depth, count(*) {saved} ORDER BY depth IS NULL, depth",
            blank="sitemap only",
        ),
        chart(
            "Responses by status",
            "Status",
            "",
            "SELECT status, count(*) FROM urls WHERE status IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1",
        ),
        chart(
            "Saved pages by section",
            "Section",
            Outcome.SAVED,
            f"SELECT section(url), count(*) {saved} ORDER BY 2 DESC, 1",
        ),
    ]
