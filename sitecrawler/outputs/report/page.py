"""Writing `report.html`."""

import json
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from itertools import islice
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from sitecrawler.config.saved import SavedConfig
from sitecrawler.job import notes
from sitecrawler.job.cuts import largest_cuts
from sitecrawler.job.database import chunks
from sitecrawler.job.job import Job
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.scratch import scratch_database
from sitecrawler.job.records import timestamp
from sitecrawler.outputs.files import replacing, writing_in
from sitecrawler.outputs.report import overview
from sitecrawler.outputs.report.advice import Commands, counted
from sitecrawler.outputs.report.crawltables import MOST_CUTS, crawl_tables
from sitecrawler.outputs.report.findings import Findings
from sitecrawler.outputs.report.linktables import link_tables
from sitecrawler.outputs.report.pagetables import page_tables
from sitecrawler.outputs.report.table import Table
from sitecrawler.reporter import Reporter
from sitecrawler.urls.parts import _SESSION_IN_PATH, _VISIT_PARAMETER, readable

REPORT_FILE = "report.html"


def write_report(job: Job, reporter: Reporter) -> Path:
    reader, saved, path = JobReader(job), SavedConfig.load(job.db), job.folder / REPORT_FILE
    seeds, commands = [saved.seed] if saved.seed else saved.seeds, Commands(job, saved)
    script = "".join(map(_asset, ("cells.js", "urls.js", "table.js", "report.js")))
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=StrictUndefined)
    environment.filters |= {"counted": counted, "number": "{:,}".format}
    with scratch_database() as scratch:
        findings = Findings(scratch, reader, reporter.progress)
        tables = [
            *link_tables(findings, commands),
            *page_tables(findings, commands, was_refreshed=bool(reader.note(notes.REFRESH))),
            *crawl_tables(findings, commands, largest_cuts(job.db, MOST_CUTS)),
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
            totals=overview.totals(findings),
            notices=overview.notices(findings, commands),
            charts=overview.charts(findings),
            tables=tables,
            data_of=data_of,
            bundles=findings.texts.bundles(),
            url_rules=[f"^(?:{_VISIT_PARAMETER.pattern})", _SESSION_IN_PATH.pattern],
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
