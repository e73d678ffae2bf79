"""From a list to a table, through real crawls."""

import json
import re
import shlex
import signal
import uuid

import sitecrawler
from tests.support.web import Answer, words


def name(n):
    return words(n, 2).title()


def cards(numbers):
    card = '<li class="film"><h2><a href="/film/{0}">{1}</a></h2><span class="score">7.{0}</span></li>'
    return f'<ul class="films">{"".join(card.format(n, name(n)) for n in numbers)}</ul>'


def films(site, pages=2, wait=0):
    """Pages of four films, with a sorted copy and another list. A film's page shows other films too."""
    for page in range(pages):
        pager = f'<a href="/top?after=f{page + 1}">Next</a>' * (page + 1 < pages)
        links = f'{pager} <a href="/top?sort=name">By name</a> <a href="/new">New films</a>'
        site.page(f"/top?after=f{page}" if page else "/top", body=cards(range(4 * page, 4 * page + 4)) + links)
    site.page("/top?sort=name", body=cards([3, 5, 1, 0]))
    site.page("/new", body=cards([90, 91]))
    for n in range(4 * pages):
        facts = f'<p><b>Director:</b> {name(-n - 1)}</p><img class="still" src="/{n}.jpg"><p>Posted 2024-03-05</p>'
        site.page(f"/film/{n}", [f"/cast/{n}"], body=f"<h1>{name(n)}</h1>{facts}{cards([n, 92])}", wait=wait)
        site.answers[f"/{n}.jpg"] = Answer(b"\xff\xd8%d" % n, media="image/jpeg")
    return site.url("/top")


def test_one_line_gives_the_list_with_details_and_options_that_give_it_again(site, job):
    seed = films(site)
    site.answers["/film/moved"] = site.answers["/film/1"]
    site.redirect("/film/1", "/film/moved")
    del site.answers["/film/2"]
    details = ["--detail", "director=::label(Director)", "--detail", "still=.still::attr(src)", "--download", "still"]

    summary = job.command(seed, "--each", "auto", *details, "--job", "job", "-o", "urls.csv").ends()

    rows = job.table()
    assert list(rows[0]) == ["url", "title", "link", "score", "director", "still", "still_file"]
    assert [(row["title"], row["director"]) for row in rows] == [(name(n), name(-n - 1) * (n != 2)) for n in range(8)]
    assert (job.folder / rows[1]["still_file"]).read_bytes() == b"\xff\xd81"
    assert len(site.requested) == len(set(site.requested))
    assert not {"/new", "/top?sort=name", "/cast/0", "/film/92"}.intersection(site.requested)
    assert "8 rows from 2 pages" in summary and name(0) in summary and "1 row links to a page that" in summary

    options = shlex.split(re.search(r"--follow pager .*", summary)[0])
    job.command(seed, *options, "--job", "again").ends()
    job.command("export", "again", *options, "-O", "again.csv").ends()
    assert job.table(job.place / "again.csv") == [dict(list(row.items())[:4]) for row in rows]

    pages = {page.url: page for page in sitecrawler.open_job(job.folder).pages()}
    film = pages[site.url("/film/3")]
    assert (film.published, film.h1, film.inlinks, film.words > 5) == ("2024-03-05", name(3), 1, True)
    assert pages[seed].rows[0]["director"] == name(-1)

    # A wider crawl takes the detail pages for its own, and each film is still one row.
    job.crawl(None, follow="true", traps="off", download="", feed=("-O", job.feed))
    assert "/cast/0" in site.requested
    assert sorted(row["title"] for row in job.table()) == sorted(map(name, [*range(8), 90, 91, 92]))


def test_details_are_whole_after_a_kill_and_can_be_added_by_export(site, job):
    options = {"each": ".film", "field.title": "h2", "detail.head": "h1", "allow": "after="}
    run = job.start(films(site, pages=10, wait=0.03), **options)
    run.when(lambda: len(site.requested) > 25).signal(getattr(signal, "SIGKILL", signal.SIGTERM)).ends(None)

    job.crawl()
    asked = len(site.log)
    job.command("export", "job", "--each", "auto", "--detail", "by=::label(Director)", "-O", "all.jsonl").ends()

    assert [(row["title"], row["head"]) for row in job.table()] == [(name(n), name(n)) for n in range(40)]
    assert [(row["score"], row["by"]) for row in job.json_lines("all.jsonl")] == [
        (f"7.{n}", name(-n - 1)) for n in range(40)
    ]
    assert len(site.log) == asked


def test_a_raised_limit_stays_exact_when_details_become_pages(site, job):
    options = {"each": ".film", "field.title": "h2", "detail.head": "h1", "render": "never"}

    job.crawl(films(site, pages=1), limit=1, **options)
    job.crawl(limit=3)

    # Each film's page lists itself and one other, but gives rows only once it is a page of the crawl.
    assert len([page for page in sitecrawler.open_job(job.folder).pages() if page.link_keys]) == 3
    assert [(row["title"], row["head"]) for row in job.table()[:4]] == [(name(n), name(n)) for n in range(4)]


def test_two_workers_share_details_and_a_refresh_says_what_those_were(site, make_job, database_server):
    job, other = (make_job(name=folder) for folder in [f"job-{uuid.uuid4().hex}"] * 2)
    database = database_server("postgresql").url
    options = {"each": "auto", "detail.director": "::label(Director)", "render": "never", "JOB_DATABASE": database}
    seed = films(site, pages=3, wait=0.05)
    for run in [job.start(seed, **options), other.start(seed, **options)]:
        run.ends()
    assert len(site.requested) == len(set(site.requested))
    opened = sitecrawler.open_job(job.folder, database=database)
    assert [row["director"] for row in opened.items()] == [name(-n - 1) for n in range(12)]

    for n, director in ((5, "Ann Hui"), (5, "Lee Ang")):
        site.page(f"/film/{n}", body=f"<h1>{name(n)}</h1><p><b>Director:</b> {director}</p>{cards([n, 92])}")
        job.crawl(refresh=True, JOB_DATABASE=database)

    def changes(**how):
        opened.export(job.place / "changes.jsonl", quiet=True, **how)
        rows = job.json_lines("changes.jsonl")
        assert {(row["url"], row["change"]) for row in rows} == {(site.url("/top?after=f1"), "changed")}
        return [(row["title"], row["director_before"], row["director"]) for row in rows if row["diff"]]

    assert changes(changed=True) == [(name(5), "Ann Hui", "Lee Ang")]
    # Another selector applies to the earlier versions too.
    assert changes(history=True, details={"director": "p:first::own-text"}) == [
        (name(5), name(-6), "Ann Hui"),
        (name(5), "Ann Hui", "Lee Ang"),
    ]


def test_a_list_that_scripts_draw_is_found_by_a_crawl_and_by_a_survey(site, job, browser_path):
    script = f"<div id=root></div><script>root.innerHTML = {json.dumps(cards(range(4)))}</script>"
    site.page("/", body=script)
    site.page("/film/0", body=f"<div id=root></div><script>root.innerHTML = '<h1>Drawn</h1>{words(0)}'</script>")

    job.crawl(site.url(), each="auto", **{"detail.head": "h1"})

    assert [(row["title"], row["head"]) for row in job.table()] == [(name(n), "Drawn" * (n == 0)) for n in range(4)]
    job.command("survey", site.url()).ends(saying=["4 rows on this page", name(2), "--field title=h2", "--each auto"])


def test_a_list_page_changes_no_other_pages_field_and_allow_explains_itself(site, job):
    options = ["--field", "score=.score", "--field", "title=h1", "--job", "job"]
    site.page("/", ["/list"])
    site.page("/list", body=cards(range(3)))
    for n in range(3):
        site.page(f"/film/{n}", body=f'<h1>{name(n)}</h1><p class="score">7.{n}</p>')

    summary = job.command(site.url(), *options, "--allow", "/film/").ends(saying=["must match it too", "1 saved page."])
    assert "Check its selector" not in summary

    job.command("--job", "job", "--allow=", "-s", "FEED_EXPORT_FIELDS=title,score", "-o", "films.jsonl").ends()
    assert job.json_lines("films.jsonl")[2:] == [{"title": name(n), "score": f"7.{n}"} for n in range(3)]
    assert "outcome" in job.table(job.folder / "urls.csv")[0]
