"""The report's tables about pages: their titles, descriptions, duplicates, sections and changes."""

from sitecrawler.invocation import Fix
from sitecrawler.outputs.report.advice import Advice, Commands
from sitecrawler.outputs.report.findings import Findings
from sitecrawler.outputs.report.table import TEXT, TITLE, URL, CellType, Column, Table

# The number of the bundle that holds the page's text, or else its file.
TEXT_PLACE = "coalesce(bundle, text_file)"
WITH_PAGES = "urls LEFT JOIN pages USING (key)"

_DUPLICATES = f"SELECT url, {TEXT_PLACE}, title, duplicate_of FROM {WITH_PAGES} WHERE duplicate_of IS NOT NULL"
_ORPHANS = f"""
SELECT url, {TEXT_PLACE}, title FROM {WITH_PAGES} JOIN referrers USING (key)
WHERE outcome = 'saved' AND (depth IS NULL OR origin = 'sitemap' AND key NOT IN (SELECT key FROM other_links))
"""
_CHANGES = f"SELECT url, {TEXT_PLACE}, change, title FROM {WITH_PAGES} WHERE change IS NOT NULL"
_SECTIONS = """
SELECT section(url), sum(outcome = 'saved') AS saved, sum(outcome = 'failed'), sum(outcome = 'redirect'),
    sum(outcome = 'file'), sum(outcome = 'skipped'), sum(is_pending),
    round(avg(CASE WHEN outcome = 'saved' THEN size END)), round(avg(CASE WHEN outcome = 'saved' THEN seconds END), 3)
FROM urls GROUP BY 1 HAVING saved ORDER BY saved DESC, 1
"""


def page_tables(findings: Findings, commands: Commands, *, was_refreshed: bool) -> list[Table]:
    command = commands.export("-O", "pages.csv", Fix("FEED_EXPORT_FIELDS", "+description,+bytes,+seconds"))
    export = Advice("This export has every page:", command)

    def table(name: str, title: str, about: str, columns: list[Column], query: str, export: Advice = export) -> Table:
        return Table(name, title, about, columns, findings.rows(query), findings.count(query), export)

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
    changes = table(
        "changes",
        "Changes in the last refresh",
        "Pages and files that the last refresh found added, changed or removed.",
        [URL, TEXT, Column("Change", CellType.LABEL, has_menu=True), TITLE],
        _CHANGES,
        Advice("This export has every change:", commands.export("--changed", "-O", "changed.csv")),
    )
    return [*tables, changes] if was_refreshed else tables


def _missing_or_shared(column: str) -> str:
    return f"""
    SELECT url, place, CASE WHEN value IS NULL THEN 'missing' ELSE 'duplicate' END, value,
        CASE WHEN value IS NOT NULL THEN sharers END
    FROM (
        SELECT url, {TEXT_PLACE} AS place, nullif({column}, '') AS value,
            count(*) OVER (PARTITION BY {column}) AS sharers
        FROM {WITH_PAGES} WHERE is_distinct AND redirect_to IS NULL
    ) WHERE value IS NULL OR sharers > 1 ORDER BY value IS NULL, sharers DESC, value, url
    """
