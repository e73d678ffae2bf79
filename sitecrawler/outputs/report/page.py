"""Writing `report.html`."""

import json
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment
from markupsafe import Markup

from sitecrawler.config.saved import SavedConfig
from sitecrawler.job.database import chunks
from sitecrawler.job.job import Job
from sitecrawler.job.progress import Progress
from sitecrawler.job.reader import JobReader
from sitecrawler.job.records import timestamp
from sitecrawler.outputs.files import replacing
from sitecrawler.outputs.report.tables import Table, charts, tables
from sitecrawler.policy.urls import readable

REPORT_FILE = "report.html"


def write_report(job: Job, progress: Progress, notes: list[str]) -> Path:
    db, path, recipe = job.db, job.folder / REPORT_FILE, SavedConfig.load(job.db)
    seeds = [recipe.seed] if recipe.seed else recipe.seeds
    script, style, template = (_asset(f"report.{kind}") for kind in ("js", "css", "html"))
    all_tables = tables(db)

    def data_of(table: Table) -> Iterator[Markup]:
        """A table's rows as pieces of JSON. With no `<` in it, no text can end the element that holds it."""
        for rows in chunks(table.rows, 5000):
            progress("Writing the report", all_tables.index(table), len(all_tables))
            yield Markup(json.dumps(rows, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"))

    page = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(template)
    parts = page.generate(
        site=readable(seeds[0]) if seeds else job.folder.name,
        more_seeds=max(len(seeds) - 1, 0),
        written=timestamp().replace("T", " ").replace("Z", " UTC"),
        counts=JobReader(job).counts() | {"skipped": sum(JobReader(job).skip_counts().values())},
        charts=charts(db),
        tables=all_tables,
        data_of=data_of,
        style=Markup(style),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    job.folder.mkdir(parents=True, exist_ok=True)
    with replacing(path, notes) as file:
        file.writelines(part.encode() for part in parts)
    return path


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
