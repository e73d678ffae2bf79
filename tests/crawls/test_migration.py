"""Jobs that released commits stored go on whole: d192148 in format 1, and 4791bcb in format 2.

`data/format-N.json` has the tables and rows of each.
"""

import json
import uuid
from base64 import b64decode

import pytest
from sqlalchemy import Boolean, MetaData, event, inspect

from sitecrawler.errors import UserError
from sitecrawler.job import job as jobs
from sitecrawler.job import migrations
from sitecrawler.job.reader import JobReader
from tests.support.cli import ROOT
from tests.support.web import Answer, words

SITE = "http://site.test"
SPIDER = """
class Notes(SiteSpider):
    name = "notes"
    async def start(self):
        yield {"note": "start"}
        async for request in super().start():
            yield request
    def parse_start_url(self, response):
        yield {"note": "home"}
    def own(self, response, note):
        yield {"note": note}
"""


@pytest.fixture(params=["sqlite", "postgresql", "mysql"])
def address(request, database_server):
    return None if request.param == "sqlite" else database_server(request.param).url


@pytest.fixture
def job(make_job):
    return make_job(name=uuid.uuid4().hex)


@pytest.fixture
def old(job, address, request):
    stored = json.loads((ROOT / f"tests/data/format-{getattr(request, 'param', 1)}.json").read_text("utf-8"))
    job.folder.mkdir()
    old = jobs.Job(job.folder, address and jobs.Server(address, None, 60))
    prefix = old.db.schema.meta.name.removesuffix("meta")

    def restore(connection):
        for statement in stored["tables"][old.db.dialect]:
            connection.exec_driver_sql(statement.replace("prefix_", prefix))
        tables = MetaData()
        tables.reflect(connection, only=[prefix + name for name in stored["rows"]])
        for name, rows in stored["rows"].items():
            table = tables.tables[prefix + name]
            for row in rows:
                connection.execute(table.insert(), {key: value_of(table.c[key], each) for key, each in row.items()})

    old.db.write(restore, takes_turn=False)
    yield old
    old.close()


def value_of(column, stored):
    if isinstance(stored, dict):
        return b64decode(stored["base64"])
    return bool(stored) if isinstance(column.type, Boolean) else stored


def assert_whole(old):
    reader = JobReader(old)
    assert reader.counts() == {"saved": 5, "redirect": 1, "file": 1, "checked": 0, "failed": 2, "pending": 0}
    assert reader.skip_counts() == {"depth": 2, "offsite": 1}
    stored_order = ["/", "/a.pdf", "/own", "/a", "/moved", "/gone", "/fund?cfid=1", "/copy", "/listed"]
    assert [page.url for page in reader.results()] == [SITE + target for target in stored_order]
    assert reader.history(SITE + "/under-fund").path == [SITE + "/", SITE + "/fund?cfid=1", SITE + "/under-fund"]
    assert reader.history(SITE + "/copy").item["duplicate_of"] == SITE + "/a"
    assert [reader.history(SITE + target).depth for target in ("/", "/a", "/listed")] == [0, 1, None]


def test_it_goes_on_and_a_refresh_finds_the_page_that_was_merged_away(old, job, outside, address):
    links = ["/a", "/copy", "/moved", "/gone", "/a.pdf", "/fund?cfid=1", "/fund?cfid=2", "http://other.test/"]
    outside.page(SITE + "/", links, body="<h1>首页</h1>")
    for target, heading, child in [
        ("/a", "Twin", "/deep"),
        ("/copy", "Twin", "/deep"),
        ("/fund?cfid=1", "Fund 1", "/under-fund"),
    ]:
        outside.page(SITE + target, [child], body=f"<h1>{heading}</h1>")
    outside.page(SITE + "/listed", body="<h1>Listed</h1>")
    outside.pages(*(SITE + target for target in ("/deep", "/under-fund", "/own", "/fund?cfid=2")))
    outside.redirect(SITE + "/moved", "/a")
    outside.override = lambda asked: asked.headers["If-None-Match"] and Answer("", 304)
    job.extend(SPIDER)
    job.environment |= {"JOB_DATABASE": address} if address else {}

    job.crawl(spider="notes", DEPTH_LIMIT=2)

    assert sorted(outside.requested) == [SITE + target for target in ("/deep", "/own", "/under-fund")]
    assert outside.last(SITE + "/own").headers["X-Kind"] == "own"
    assert sorted(row["note"] for row in job.table()) == ["home", "own", "start"]
    assert len(job.listed("urls.txt")) == 8
    assert (job.folder / "pages/site.test_http/index.txt").read_text("utf-8").startswith("首页")

    job.crawl(spider="notes", refresh="true")

    assert job.table(job.folder / "changes.csv") == [{"url": SITE + "/fund?cfid=2", "change": "added"}]


def test_a_migration_that_is_cut_off_at_any_change_of_a_table_can_be_run_again(old):
    class KilledError(Exception):
        pass

    seen = set()

    @event.listens_for(old.db.engine, "before_cursor_execute")
    def kill_once_at_each(connection, cursor, statement, *_):
        if statement.lstrip().startswith(("ALTER", "CREATE", "DROP")) and statement not in seen:
            seen.add(statement)
            raise KilledError

    for _ in range(100):
        try:
            assert old.exists()
            break
        except KilledError:
            old.db.engine.dispose()

    assert len(seen) > 20
    assert_whole(old)
    for table in old.db.schema.metadata.tables.values():
        found = inspect(old.db.engine)
        assert {each["name"] for each in found.get_columns(table.name)} == set(table.c.keys())
        indexes = {each["name"]: each["column_names"] for each in found.get_indexes(table.name)}
        assert indexes == {index.name: index.columns.keys() for index in table.indexes}


def test_it_is_refused_while_an_old_worker_may_be_running(old, job):
    if old.db.shared:
        workers = old.db.schema.workers
        old.db.write(lambda connection: connection.execute(workers.insert().values(id=1, expires=old.db.now + 600)))
        with pytest.raises(UserError, match="worker of an older"):
            migrations.migrate(old.db, job.folder)
    else:
        old.lock()
        job.command("status", job.folder).ends(1, saying=["in use"])

    assert old.db.recall("format") == 1


@pytest.mark.parametrize("old", [2], indirect=True)
def test_a_job_of_format_2_takes_up_what_the_old_rules_had_cut(old, job, outside, address):
    vacancies = [f"{SITE}/job/{number}" for number in range(48)]
    outside.page(SITE + "/", [*vacancies, "/a.pdf"], body=f"<h1>Vacancies</h1><p>{words(1, 150)}</p>")
    for url in vacancies[:40]:
        outside.page(url, body="<h1>Expired</h1>", head='<meta name="robots" content="noindex">')
    outside.pages(*vacancies[40:])
    outside.answers[SITE + "/a.pdf"] = Answer(b"%PDF-1.4 kept once", media="application/pdf")
    job.environment |= {"JOB_DATABASE": address} if address else {}

    job.crawl()

    assert set(vacancies[40:]) < set(job.saved)
    assert not {vacancies[0], SITE + "/a.pdf"}.intersection(outside.requested)
    assert (job.folder / job[SITE + "/a.pdf"]["file"]).read_bytes() == b"%PDF-1.4 kept once"

    outside.page(vacancies[44], body=words("rewritten"))
    job.crawl(refresh=True)
    assert job.table(job.folder / "changes.csv") == [{"url": vacancies[44], "change": "changed"}]
