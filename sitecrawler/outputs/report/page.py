"""Writing `report.html`: the totals, notices and charts at its top, and then its tables."""

import json
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from sitecrawler.config.remembering import SavedConfig
from sitecrawler.job import notes
from sitecrawler.job.database import chunks, scratch_database
from sitecrawler.job.job import Job
from sitecrawler.job.reader import JobReader
from sitecrawler.job.records import timestamp
from sitecrawler.outputs.files import replacing, writing_in
from sitecrawler.outputs.plurals import counted
from sitecrawler.outputs.report.advice import Advice, Commands
from sitecrawler.outputs.report.findings import Findings
from sitecrawler.outputs.report.linktables import link_tables
from sitecrawler.outputs.report.table import Table
from sitecrawler.outputs.report.urltables import MOST_CUTS, change_table, crawl_tables, page_tables
from sitecrawler.reporter import Reporter
from sitecrawler.urls.parts import SESSION_IN_PATH, VISIT_PARAMETER, readable
from sitecrawler.urls.responses import Outcome

REPORT_FILE = "report.html"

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


def write_report(job: Job, reporter: Reporter) -> Path:
    reader, saved, path = JobReader(job), SavedConfig.load(job.db), job.folder / REPORT_FILE
    seeds, commands = [saved.seed] if saved.seed else saved.seeds, Commands(job, saved)
    script = "".join(map(_asset, ("cells.js", "urls.js", "table.js", "report.js")))
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
    environment.filters |= {"counted": counted, "number": "{:,}".format}
    with scratch_database() as scratch:
        findings = Findings(scratch, reader, reporter)
        tables = [
            *link_tables(findings, commands),
            *page_tables(findings, commands),
            *([change_table(reader, findings, commands)] if reader.note(notes.REFRESH) else []),
            *crawl_tables(findings, commands, reader.cuts(MOST_CUTS)),
        ]

        def data_of(table: Table) -> Iterator[Markup]:
            """Yield a table's rows as pieces of JSON. With no `<` in it, no text can end the element that holds it."""
            for rows in chunks(islice(table.rows, table.most), 2000):
                reporter.progress("Writing the report", tables.index(table), len(tables))
                yield Markup(json.dumps(rows, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))

        parts = environment.from_string(_asset("report.html")).generate(
            site=readable(seeds[0]) if seeds else job.folder.name,
            more_seeds=max(len(seeds) - 1, 0),
            written=timestamp().replace("T", " ").replace("Z", " UTC"),
            totals=_totals(findings),
            notices=_notices(findings, commands),
            charts=_charts(findings),
            tables=tables,
            data_of=data_of,
            bundles=findings.texts.bundles(),
            url_rules=[f"^(?:{VISIT_PARAMETER.pattern})", SESSION_IN_PATH.pattern],
            style=Markup(_asset("report.css")),
            script=Markup(script),
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )
        job.folder.mkdir(parents=True, exist_ok=True)
        with writing_in(job.folder, reporter), replacing(path, reporter.notes) as file:
            file.writelines(part.encode() for part in parts)
    return path


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _totals(findings: Findings) -> dict[str, int]:
    """Return the counts that `status` prints, under the same names."""
    counts = dict(findings.rows("SELECT outcome, count(*) FROM urls GROUP BY outcome"))
    counts["pending"] = findings.pending
    return {name: counts.get(name, 0) for name in (*Outcome, "skipped", "pending")}


def _notices(findings: Findings, commands: Commands) -> list[Advice]:
    found = []
    if pending := findings.pending:
        text = f"The crawl has not finished: {counted(pending, 'URL is', 'URLs are')} pending."
        if again := findings.count("SELECT 1 FROM urls WHERE is_pending AND outcome != 'pending'"):
            text += f" Of those, {again:,} {'was' if again == 1 else 'were'} fetched before, and also count"
            text += f"{'s' * (again == 1)} under the earlier outcome."
        found.append(Advice(f"{text} If the crawl is not running, this continues it:", commands.crawl()))
    if unreadable := findings.unreadable:
        text = f"{counted(unreadable, 'page')} could not be read, so {'its' if unreadable == 1 else 'their'} links"
        found.append(Advice(f'{text} were not checked. See the table "Could not be read".'))
    return found


def _charts(findings: Findings) -> list[Chart]:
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
