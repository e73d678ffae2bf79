"""What refreshes changed: differences, their history, and the chunks that came and went."""

import uuid
from itertools import count
from random import Random

import pytest

import sitecrawler
from tests.support.web import Answer, markup, words


def signed(diff):
    return [line for line in diff.splitlines() if line.startswith(("- ", "+ "))]


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql"])
def test_each_refresh_is_kept_and_its_chunks_bring_an_index_up_to_date(site, make_job, database_server, engine):
    job, visits = make_job(name=f"job-{uuid.uuid4().hex}"), count()
    database = None if engine == "sqlite" else database_server(engine).url
    options = {"render": "never", **({"JOB_DATABASE": database} if database else {})}

    def offer(name, price, **more):
        body = f"<h1>{name}</h1><p>{words(name)}</p><p>It costs <b>{price}</b> pounds.</p>"
        clock = "<footer>Made in {} ms</footer>" * (name == "lamp")
        site.answers[f"/{name}"] = lambda _: Answer(markup(body + clock.format(next(visits)), title=name), **more)

    def refresh():
        output = job.crawl(refresh=True, **options)
        for row in opened.chunks(changed=True):
            assert (row["id"] in index) == (row["change"] == "removed")
            index.pop(row["id"]) if row["change"] == "removed" else index.update({row["id"]: row["text"]})
        assert index == {row["id"]: row["text"] for row in opened.chunks()}
        return output

    offer("lamp", 30)
    offer("desk", 90, headers={"ETag": '"1"'})
    copy = site.answers["/desk"]
    site.answers["/desk-copy?a=1"] = lambda asked: Answer("", 304) if "If-None-Match" in asked.headers else copy(asked)
    site.answers["/noisy"] = lambda _: Answer(
        markup(f"<p>{words('noisy')}</p><p>Seen {next(visits)} times so far.</p>")
    )
    site.hub("/lamp", "/desk", "/desk-copy?a=1", "/noisy", "/rug")
    del site.answers["/rug"]
    job.crawl(site.url(), "-a", "field.price=b", **options)
    opened = sitecrawler.open_job(job.folder, database=database)
    index = {row["id"]: row["text"] for row in opened.chunks()}
    assert sum(words("desk") in text for text in index.values()) == 1
    assert list(opened.changes()) == list(opened.chunks(changed=True)) == []

    offer("lamp", 25)
    offer("rug", 5)
    del site.answers["/desk"]
    assert f"changed: {site.url('/lamp')}\n    price: 30 -> 25\n  removed: " in refresh()
    first = list(opened.changes(history=True))
    offer("lamp", 21)
    refresh()

    rows = list(opened.changes(history=True))
    assert [(row["diff"], row["changed_at"]) for row in rows[:3]] == [(row["diff"], row["changed_at"]) for row in first]
    found = [(row["url"].removeprefix(site.origin), row["change"], row["price_before"], row["price"]) for row in rows]
    assert sorted(found[:3]) + found[3:] == [
        ("/desk", "removed", "90", None),
        ("/lamp", "changed", "30", "25"),
        ("/rug", "added", None, "5"),
        ("/lamp", "changed", "25", "21"),
    ]
    assert signed(rows[3]["diff"]) == ["- It costs 25 pounds.", "+ It costs 21 pounds."]
    if database:
        return

    # Earlier versions are read again for other arguments.
    opened.export(job.place / "history.csv", history=True, text="markdown", fields={"name": "h1"}, quiet=True)
    last = job.table(job.place / "history.csv")[3]
    assert (last["name_before"], last["price_before"]) == ("lamp", "25")
    assert signed(last["diff"]) == ["- It costs **25** pounds.", "+ It costs **21** pounds."]

    opened.export(job.place / "rows.jsonl", changed=True, each="body", quiet=True)
    assert [(row["price_before"], row["price"], signed(row["diff"])) for row in job.json_lines("rows.jsonl")] == [
        ("25", "21", ["- 25 | lamp", "+ 21 | lamp"])
    ]


def test_the_chunks_of_a_page_that_turns_out_to_be_a_view_are_removed(site, job):
    def view(asked):
        lines = [f"<p>{words(number)}</p>" for number in range(8)]
        Random(asked.target).shuffle(lines)
        return Answer(markup("".join(lines), [f"/?order={number}" for number in range(views)] * (asked.target == "/")))

    site.otherwise, views = lambda asked: view(asked) if asked.target.partition("?")[0] == "/" else None, 3
    job.crawl(site.url(), render="never")
    opened, views = sitecrawler.open_job(job.folder), 600
    before = {row["id"] for row in opened.chunks()}
    job.crawl(refresh=True)

    gone = before - {row["id"] for row in opened.chunks()}
    removed = {row["id"]: row["url"] for row in opened.chunks(changed=True) if row["change"] == "removed"}
    assert set(removed) == gone and set(removed.values()) & set(job.skipped)


def test_export_explains_its_options_and_formats(job):
    assert "-a text" not in job.command("export", "-h").ends(saying=["--text all|", "--chunk-size N", "--history"])
    job.command("export", "job", "-O", "book.pdf").ends(2, saying=["book.pdf has an unknown format", "for a book"])
