"""The queue contract in `job/queue.py`, on all three engines."""

import random
import threading
import uuid
from types import SimpleNamespace

import pytest
from sqlalchemy import event, select, update

from sitecrawler.content.memory import MemoryEntry, Seen
from sitecrawler.extract.page import pack, unpack
from sitecrawler.job.job import Job, Server
from sitecrawler.job.queue import LeaseLostError, Queue
from sitecrawler.job.reader import JobReader
from sitecrawler.job.records import Body, Changes, Finished, Found, Result
from sitecrawler.urls.kinds import Distance, Kind
from sitecrawler.urls.parts import url_key
from sitecrawler.urls.responses import Outcome
from sitecrawler.urls.scope import Admission, SkipReason

HOST, LIMIT = 7, 4


def admit(url, distance, kind=Kind.PAGE, hints=0):
    return Admission(kind, SkipReason.DEPTH if distance.depth > LIMIT else None)


def found(name, depth=0, referrer=None, unlinked=False, **more):
    url = f"http://a.test/{name}"
    distance = Distance(unlinked, depth)
    return Found(url_key(url), url, HOST, distance, referrer, admit(url, distance).skip, **more)


def reader(db):
    return JobReader(SimpleNamespace(db=db, folder=None))


class Worker:
    def __init__(self, db):
        self.db, self.queue = db, Queue(db, None, admit)
        db.write(self.queue.join)

    def claim(self, count=100):
        return self.db.write(lambda connection: self.queue.claim(connection, {HOST: count}), takes_turn=False)

    def commit(self, **changes):
        def commit(connection):
            self.queue.renew(connection)
            self.queue.commit(connection, Changes(**changes))

        self.db.write(commit)

    def finish(self, lease, names=(), **result):
        links = [found(name, lease.distance.depth + 1, lease.key) for name in names]
        self.commit(
            found=links, finished=[Finished(lease, Result(Outcome.SAVED, **result), [link.key for link in links])]
        )


@pytest.fixture(params=["sqlite", "postgresql", "mysql"])
def open_job(request, database_server, tmp_path):
    server = None if request.param == "sqlite" else Server(database_server(request.param).url, None, 60)
    jobs, prefix = [], uuid.uuid4().hex

    def open_job(name="job"):
        jobs.append(Job(tmp_path / (prefix + name), server))
        jobs[-1].folder.mkdir(exist_ok=True)
        jobs[-1].create()
        return jobs[-1].db

    yield open_job
    for job in jobs:
        job.close()


@pytest.fixture
def db(open_job):
    return open_job()


def test_urls_are_leased_once_and_shallowest_first(db):
    one, other = Worker(db), Worker(db)
    one.commit(found=[found("c", 2), found("a", 1), found("b", 1), found("a", 3), found("far", 9)])

    assert [lease.url[-1] for lease in one.claim(2)] == ["a", "b"]
    assert [lease.url[-1] for lease in other.claim()] == ["c"]
    assert (one.claim(), reader(db).skip_counts()) == ([], {"depth": 1})


def test_priority_comes_before_depth_and_sitemaps_wait_for_linked_pages(db):
    worker = Worker(db)
    worker.commit(
        found=[found("junk", priority=-1), found("listed", unlinked=True), found("a"), found("b", 3, priority=5)]
    )

    claims = [[lease.url.rpartition("/")[2] for lease in worker.claim()] for _ in range(3)]

    assert claims == [["b", "a"], ["listed"], ["junk"]]


def test_a_url_that_is_found_as_a_higher_kind_is_fetched_as_that(db):
    worker = Worker(db)
    worker.commit(found=[found("a.pdf", 1, kind=Kind.FILE)])
    (listed,) = worker.claim()

    worker.commit(found=[found("a.pdf", 1, kind=Kind.DOWNLOAD)], finished=[Finished(listed, Result(Outcome.FILE), [])])

    assert [lease.kind for lease in worker.claim()] == [Kind.DOWNLOAD]


def test_concurrent_claims_never_overlap(db):
    workers, leases = [Worker(db) for _ in range(4)], []
    workers[0].commit(found=[found(number) for number in range(400)])

    def drain(worker):
        while claimed := worker.claim(7):
            leases.extend(claimed)
            worker.commit(finished=[Finished(lease, Result(Outcome.SAVED, digest=1), []) for lease in claimed])

    threads = [threading.Thread(target=drain, args=(worker,)) for worker in workers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert len(leases) == len({lease.key for lease in leases}) == 400
    assert len(db.rows(select(db.schema.results).where(db.schema.results.c.original.is_(None)))) == 1


def test_an_expired_worker_loses_its_leases_and_cannot_commit(db):
    stale, other = Worker(db), Worker(db)
    stale.commit(found=[found("a")])
    (lease,) = stale.claim()
    workers = db.schema.workers
    db.write(lambda c: c.execute(update(workers).where(workers.c.id == stale.queue.worker).values(expires=0)))

    assert db.write(other.queue.reap)
    (again,) = other.claim()
    with pytest.raises(LeaseLostError):
        stale.finish(lease, ["stale-link"])

    assert (again.key, again.crashes) == (lease.key, 1)
    assert (reader(db).counts()["saved"], reader(db).counts()["pending"]) == (0, 1)


def test_a_batch_commits_whole_or_not_at_all_and_twice_is_once(db):
    worker = Worker(db)
    worker.commit(found=[found("a")])
    (lease,) = worker.claim()

    with pytest.raises(TypeError):
        worker.commit(found=[found("b")], finished=[Finished(lease, Result(Outcome.SAVED), [])], notes={"x": object()})
    assert (reader(db).counts()["saved"], reader(db).counts()["pending"]) == (0, 1)

    worker.finish(lease, ["b"], title="first")
    worker.finish(lease, ["b"], title="second")
    assert reader(db).history(lease.url).item["title"] == "first"
    assert (reader(db).counts()["saved"], reader(db).counts()["pending"]) == (1, 1)


@pytest.mark.parametrize("seed", range(4))
def test_depths_are_shortest_paths_in_any_order_of_finishing(db, seed):
    rng, worker = random.Random(seed), Worker(db)
    links = {number: rng.sample(range(60), 3) for number in range(60)}
    worker.commit(found=[found(0)])
    held = []
    while held := held + worker.claim():
        batch = Changes()
        for lease in [held.pop(rng.choice([-1, -1, -1, 0])) for _ in range(min(rng.randint(1, 4), len(held)))]:
            children = [
                found(name, lease.distance.depth + 1, lease.key) for name in links[int(lease.url.rpartition("/")[2])]
            ]
            batch.found += children
            batch.finished.append(Finished(lease, Result(Outcome.SAVED), [child.key for child in children]))
        worker.commit(found=batch.found, finished=batch.finished)

    depths, level = {0: 0}, {0}
    for depth in range(1, LIMIT + 1):
        level = {there for here in level for there in links[here]} - depths.keys()
        depths |= dict.fromkeys(level, depth)
    assert reader(db).counts()["saved"] == len(depths)
    for number, depth in depths.items():
        story = reader(db).history(f"http://a.test/{number}")
        assert (story.state, story.depth, len(story.path)) == ("saved", depth, depth + 1)


def test_a_shorter_way_to_a_page_in_the_same_batch_reaches_its_links(db):
    worker = Worker(db)
    worker.commit(found=[found("slow", 1), found("page", LIMIT)])
    slow, page = worker.claim()
    shortcut, child = found("page", 2, slow.key), found("child", LIMIT + 1, page.key)

    done = [Finished(lease, Result(Outcome.SAVED), [link.key]) for lease, link in ((page, child), (slow, shortcut))]
    worker.commit(found=[child, shortcut], finished=done)

    assert [(lease.url, lease.distance.depth) for lease in worker.claim()] == [(child.url, 3)]


def test_awkward_values_come_back_as_they_went_in(db):
    worker, names = Worker(db), ["Case", "case", "case%20", "x" * 70_000]
    worker.commit(found=[found(name) for name in names])
    leases = worker.claim()
    body = b"\0\xff" + random.Random(0).randbytes(3_000_000)

    worker.finish(leases[0], title="😀 𠮷 '%s' ? \\", body=Body("utf-8", pack(body), pack(b"")))
    db.remember("note", "nul \0")

    assert [lease.url for lease in leases] == [found(name).url for name in names]
    assert reader(db).history(leases[0].url).item["title"] == "😀 𠮷 '%s' ? \\"
    assert unpack(db.rows(select(db.schema.bodies.c.body))[0][0]) == body
    assert db.recall("note") == "nul \0"


def test_turns_on_a_host_do_not_overlap(db):
    hosts = Worker(db).queue.hosts
    waits = [db.write(lambda connection: hosts.reserve_turns(connection, {HOST: 1000}))[HOST] for _ in range(3)]
    assert [round(wait, -3) for wait in waits] == [0, 1000, 2000]


def test_jobs_whose_names_differ_only_in_case_or_signs_are_apart(open_job):
    Worker(open_job("a-b")).commit(found=[found("a")])
    assert [reader(open_job(name)).counts()["pending"] for name in ("a-b", "a_b")] == [1, 0]


@pytest.mark.parametrize(("kind", "sleep"), [("postgresql", "pg_sleep"), ("mysql", "SLEEP")])
def test_a_lock_that_outlasts_the_server_s_timeout_is_waited_for(database_server, tmp_path, kind, sleep):
    job = Job(tmp_path / uuid.uuid4().hex, Server(database_server(kind).url, None, lease=2))
    job.create()
    locked = threading.Event()

    def hold(connection):
        locked.set()
        connection.exec_driver_sql(f"SELECT {sleep}(3)")

    holder = threading.Thread(target=job.db.write, args=(hold,))
    holder.start()
    locked.wait()
    job.db.remember("note", 1)
    holder.join()

    assert job.db.recall("note") == 1
    job.close()


def test_workers_share_their_lessons_and_a_find_wakes_what_a_kind_has_left_out(db):
    one, other = Worker(db), Worker(db)

    def news(worker):
        return db.read(lambda connection: worker.queue.learnt.load_new(connection, worker.queue.worker))

    assert news(other) == ([], [])
    one.commit(found=[found(name) for name in "abcd"])
    keys = a, b, c, d = [lease.key for lease in one.claim()]

    skipped, hashes = dict.fromkeys(keys, SkipReason.VARIANT), [(Seen.NAMES, b"12345678")]
    one.commit(skipped=skipped, cuts={a: 1, b: 1, c: 1, d: 2}, lessons=[MemoryEntry(1, 5, "old")], seen=hashes)
    assert (other.claim(), news(other), news(one).seen) == ([], ([MemoryEntry(1, 5, "old")], hashes), [])

    one.commit(woken={1: 1})
    assert [lease.key for lease in other.claim()] == [min(a, b, c)]
    one.commit(lessons=[MemoryEntry(1, 6, "new")], woken={1: None})
    assert sorted(lease.key for lease in other.claim()) == sorted([a, b, c])[1:]
    assert news(other) == ([MemoryEntry(1, 6, "new")], [])


@pytest.mark.parametrize("different_texts", [10**6, 8])
def test_a_commit_takes_no_more_work_in_a_larger_job(tmp_path, different_texts):
    """The work is counted in SQLite's own steps, so a query that reads a whole table shows on any machine."""
    job, steps, numbers = Job(tmp_path), [], iter(range(10**6))
    job.create()
    worker = Worker(job.db)

    def work_of_saving(count):
        worker.commit(found=[found(f"page-{next(numbers):06}", 1) for _ in range(count)])
        steps.clear()
        texts = [(lease, int(lease.url[-6:]) % different_texts + 1) for lease in worker.claim(count)]
        worker.commit(
            finished=[
                Finished(lease, Result(Outcome.SAVED, digest=text, fingerprint=-text), []) for lease, text in texts
            ]
        )
        return len(steps)

    event.listen(job.db.engine, "checkout", lambda sqlite, *_: sqlite.set_progress_handler(lambda: steps.append(1), 10))
    _, early, *_, late = [work_of_saving(count) for count in (16, 16, 800, 800, 800, 16)]
    job.close()

    assert 0 < late < early * 1.5
