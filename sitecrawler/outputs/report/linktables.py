"""The report's tables about links: those that are broken, not checked or redirected."""

from collections.abc import Iterator
from typing import Any

from sitecrawler.job.results import LOOP_ERROR
from sitecrawler.outputs.plurals import counted
from sitecrawler.outputs.report.advice import Advice, Commands
from sitecrawler.outputs.report.findings import Findings
from sitecrawler.outputs.report.table import MOST_ROWS, SOURCE, STATUS, URL, CellType, Column, Table
from sitecrawler.urls.responses import Outcome
from sitecrawler.urls.scope import SkipReason

_KIND = Column("Kind", CellType.LABEL, has_menu=True)
_UNCHECKED_NAMES = {
    "external": ("outside link",),
    "files": ("file",),
    "assets": ("image, script or style sheet", "images, scripts and style sheets"),
}
# If the table is cut short, a broken link in every page's footer must not crowd out the other broken URLs.
_BROKEN = f"""
SELECT url, status, problem, text, kind, source, times FROM (
    SELECT *, row_number() OVER (PARTITION BY url ORDER BY rowid) AS turn FROM broken ORDER BY turn LIMIT {MOST_ROWS}
) ORDER BY url, turn
"""
_REFUSED = f"""
SELECT url, status, CASE
    WHEN outcome != 'skipped' THEN replace(reason, 'could not be checked: ', '')
    WHEN reason = '{SkipReason.ROBOTS}' THEN 'robots.txt forbids it'
    WHEN reason = '{SkipReason.OFFSITE}' THEN 'it is at a private address'
    ELSE 'skipped: ' || reason END, source FROM refused
"""
_REDIRECTS = "key IN (SELECT key FROM redirected)"
_NO_LONGER_LINKED = "SELECT 1 FROM urls WHERE outcome = 'failed' AND key NOT IN (SELECT key FROM referrers)"


def link_tables(findings: Findings, commands: Commands) -> list[Table]:
    export = Advice("This export has every link:", commands.export("--links", "-O", "links.csv"))
    advice = _advice_to_check(findings, commands)
    unchecked, refused = findings.count("SELECT 1 FROM unchecked"), findings.count(_REFUSED)
    broken, links, failed = next(findings.rows("SELECT count(*), sum(times), count(DISTINCT failed_key) FROM broken"))
    why_columns = [URL, STATUS, Column("Why", CellType.WORDS, has_menu=True), SOURCE]
    is_partial = unchecked or refused or findings.unreadable or findings.pending
    summary = f"{counted(links, 'link leads', 'links lead')} to {counted(failed, 'failed URL')}. " if broken else ""
    if unlinked := findings.count(_NO_LONGER_LINKED):
        summary += f"{counted(unlinked, 'failed URL is', 'failed URLs are')} no longer linked, and not listed here. "
    return [
        Table(
            "broken",
            "Broken links",
            f"{summary}A redirect to a URL that failed counts as broken too. A page's identical links share a row.",
            [
                Column("Broken URL", CellType.URL),
                STATUS,
                Column("Problem", CellType.WORDS, has_menu=True),
                Column("Link text", CellType.WORDS),
                _KIND,
                SOURCE,
                Column("Times", CellType.NUMBER),
            ],
            findings.rows(_BROKEN),
            broken,
            export,
            advice=advice,
            is_fault=True,
            when_empty="0 of those checked" if is_partial else "none",
        ),
        Table(
            "anchors",
            "Missing anchors",
            "These links lead to a page that has no place of that name, so they open at its top.",
            [Column("Link", CellType.URL), Column("Link text", CellType.WORDS), SOURCE],
            findings.rows("SELECT * FROM missing_anchors"),
            findings.count("SELECT 1 FROM missing_anchors"),
            export,
            is_fault=True,
        ),
        Table(
            "unchecked",
            "Not checked",
            "A crawl asks for outside links, files, images, media, scripts and style sheets only when it is told to.",
            [URL, _KIND, SOURCE],
            findings.rows("SELECT url, kind, source FROM unchecked"),
            unchecked,
            export,
        ),
        Table(
            "refused",
            "Could not be checked",
            "These links may work for a visitor. Try them in a browser.",
            why_columns,
            findings.rows(_REFUSED),
            refused,
            export,
        ),
        Table(
            "unreadable",
            "Could not be read",
            "The crawler could not read these, though they may work for a visitor. Their links were not checked.",
            why_columns,
            findings.rows("SELECT * FROM unreadable"),
            findings.unreadable,
            Advice("This export has every URL, with its error:", commands.export("-O", "urls.csv")),
        ),
        _redirects(findings, export),
    ]


def _advice_to_check(findings: Findings, commands: Commands) -> Advice | None:
    counts = dict(findings.rows("SELECT argument, count(*) FROM unchecked GROUP BY argument"))
    if not counts:
        return None
    kinds = "; ".join(counted(counts[name], *names) for name, names in _UNCHECKED_NAMES.items() if name in counts)
    return Advice(
        f"{counted(sum(counts.values()), 'link was', 'links were')} not checked, and may be broken ({kinds})."
        " To check, run this and then write the report again:",
        commands.check(counts),
    )


def _redirects(findings: Findings, export: Advice) -> Table:
    """Each row lists the links to its URL. If there are too many in all, the longest lists are cut short."""
    sizes = [size for (size,) in findings.rows("SELECT count(*) FROM redirected GROUP BY key ORDER BY 1")]
    most = fair_share(sizes, MOST_ROWS)
    cut = f"Only the first {counted(most, 'link to each URL is', 'links to each URL are')} named. {export.text}"
    return Table(
        "redirects",
        "Redirects",
        "Linking straight to the final URL saves visitors each hop. The longest chains come first.",
        [
            URL,
            STATUS,
            Column("Hops", CellType.NUMBER, has_menu=True),
            Column("Leads to", CellType.URLS),
            Column("Ends as", CellType.WORDS, has_menu=True),
            Column(SOURCE.title, CellType.LINKS),
        ],
        _redirect_rows(findings, most),
        len(sizes),
        export,
        advice=Advice(cut, export.command) if sizes and sizes[-1] > most else None,
    )


def fair_share(sizes: list[int], room: int) -> int:
    """Return how many of each group to keep, so that together they fit in `room`. `sizes` must be ascending."""
    for done, size in enumerate(sizes):
        if size > (share := room // (len(sizes) - done)):
            return max(share, 1)
        room -= size
    return max(sizes, default=0)


def _redirect_rows(findings: Findings, most_links: int) -> Iterator[tuple[Any, ...]]:
    for first, (_, hops, last) in findings.index.chains(f"{_REDIRECTS} ORDER BY hops(url) DESC, rowid"):
        if last is None:
            ending = "not followed"
        elif last.redirect_to in hops:
            ending = LOOP_ERROR
        else:
            ending = f"skipped: {last.reason}" if last.outcome == "skipped" else last.reason or last.outcome
        status = "meta refresh" if first.outcome == Outcome.SAVED else str(first.status)
        links = findings.rows("SELECT source, text, kind FROM redirected WHERE key = ? LIMIT ?", first.key, most_links)
        yield first.url, status, len(hops), " ".join(hops), ending, list(links)
