"""What becomes of a response, and when the crawl commits: the two pure functions, as tables."""

import pytest
from scrapy.http import Response

from sitecrawler.crawling.decide import decide
from sitecrawler.crawling.decisions import (
    Compare,
    Fail,
    FallBack,
    FindStandIn,
    Follow,
    Hold,
    Keep,
    LookAgain,
    Postpone,
    Render,
    Resend,
    Retry,
    Save,
    Skip,
)
from sitecrawler.crawling.facts import Attempt, ResponseFacts, Step
from sitecrawler.crawling.redirects import RedirectRules
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, read_page
from sitecrawler.frontier.committer import Backlog, is_worth_a_transaction, waits_for_callbacks
from sitecrawler.job.records import Lease, PreviousResult
from sitecrawler.scheduling.hosts import Claim
from sitecrawler.scheduling.states import UrlState
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import SEED, Kind
from sitecrawler.urls.responses import ErrorCode, FetchError, error_of_status
from sitecrawler.urls.scope import SkipReason

URL, OTHER = "https://a.test/one", "https://a.test/two"


def page_of(html):
    return read_page(Source(URL, html.encode(), "utf-8", "text/html"), Extraction())


ARTICLE = page_of("<h1>Rivers</h1><p>They run to the sea.")
LOG_IN = page_of("<form><input name=u><input type=password></form>")
NOT_FOUND = page_of("<title>Page not found</title>")
STORED = PreviousResult("saved", 1, None, None, False, None)
TIMEOUT = FetchError(ErrorCode.TIMEOUT, "timed out", transient=True)


def asked(kind=Kind.PAGE, url=URL, previous=None, hints=0, **more):
    return Attempt(Lease(1, url, 1, SEED, None, kind, 0, hints, None, 0, previous), url, **more)


def got(status=200, step=Step.JUDGED, headers=None, **more):
    error = error_of_status(status) if status and status >= 400 else None
    response = Response(URL, status, headers) if status else None
    return ResponseFacts(response, **{"error": error, "step": step, **more})


def fresh(status=200, **more):
    return got(status, Step.TRUSTED, **more)


def check(method="GET", **more):
    return asked(Kind.CHECK, method=method, **more)


def brief(decision):
    """Errors by their code, and what is saved by its kind."""
    match decision:
        case Fail(error):
            return Fail, error.code
        case Save(facts):
            return Save, facts.error.code if facts.error else "page" if facts.page else facts.redirect
        case Postpone(state, note):
            return Postpone, state, bool(note)
    return decision


LOOP, COOKIE = (Fail, ErrorCode.REDIRECT), {"Set-Cookie": "a=1"}
REFUSED, UNREADABLE = (Fail, ErrorCode.REFUSED), FetchError(ErrorCode.UNREADABLE, "damaged")
TABLE = {
    "a response is held first": (asked(), got(step=Step.PARSED, page=ARTICLE), Hold()),
    "a page is then rendered": (asked(), fresh(page=ARTICLE), Render()),
    "then compared": (asked(), got(step=Step.RENDERED, page=ARTICLE), Compare()),
    "then saved": (asked(), got(step=Step.COMPARED, page=ARTICLE), (Save, "page")),
    "an app that says 404 is rendered": (asked(), fresh(404, shell=ARTICLE), Render()),
    "the answer to a form is not": (asked(method="POST"), fresh(page=ARTICLE), Compare()),
    "no browser": (asked(), got(postponed=UrlState.DEFERRED), (Postpone, UrlState.DEFERRED, False)),
    "a doubtful change": (asked(), got(page=ARTICLE, needs_second_look=True), LookAgain()),
    "a seed has no https": (asked(may_fall_back=True), got(None, Step.PARSED, error=TIMEOUT), FallBack()),
    "a seed has https and an error": (asked(may_fall_back=True), got(500, Step.PARSED), Hold()),
    "503 with a retry left": (asked(has_retry_left=True), fresh(503), Retry()),
    "503 with none": (asked(), got(503), (Save, ErrorCode.STATUS)),
    "404 is not retried": (asked(has_retry_left=True), fresh(404), Compare()),
    "nor what was never sent": (asked(has_retry_left=True, was_sent=False), fresh(None, error=TIMEOUT), Compare()),
    "a middleware skips it": (asked(), got(None, skip=SkipReason.ROBOTS), Skip(SkipReason.ROBOTS)),
    "a redirect": (asked(), got(301, redirect=OTHER), (Save, OTHER)),
    "one too many": (asked(meta={"redirect_times": 20}), fresh(301, redirect=OTHER), LOOP),
    "to itself, with a cookie": (asked(), fresh(302, redirect=URL, headers=COOKIE), Resend(URL, "GET")),
    "to itself, for ever": (asked(bounces=3), fresh(302, redirect=URL, headers=COOKIE), LOOP),
    "to itself, with nothing new": (asked(), fresh(302, redirect=URL), LOOP),
    "to itself, for the spider": (asked(meta={"dont_redirect": True}), fresh(302, redirect=URL), Compare()),
    "a log-in form is judged": (asked(), got(step=Step.COMPARED, page=LOG_IN), FindStandIn()),
    "a wall": (asked(), got(page=LOG_IN, stand_in=SkipReason.WALL), Skip(SkipReason.WALL)),
    "a link for members only": (asked(is_anonymous=True), got(403), Skip(SkipReason.ACTION, reaches_spider=False)),
    "an ID is judged": (asked(is_walked=True), got(step=Step.COMPARED, page=ARTICLE), FindStandIn()),
    "an ID that is not found": (asked(is_walked=True), got(page=NOT_FOUND), (Fail, ErrorCode.NOT_FOUND)),
    "a link with such a title": (asked(), got(page=NOT_FOUND), (Save, "page")),
    "a missing ID": (asked(), got(page=ARTICLE, stand_in=SkipReason.MISSING), Skip(SkipReason.MISSING)),
    "one that was there": (asked(previous=STORED), got(page=ARTICLE, stand_in=SkipReason.MISSING), (Save, "page")),
    "not modified": (asked(previous=STORED), got(304), Keep()),
    "a stored page fails": (asked(previous=STORED), got(500), Keep(despite_failure=True)),
    "or is walled": (asked(previous=STORED), got(page=LOG_IN, stand_in=SkipReason.WALL), Keep(despite_failure=True)),
    "or is gone": (asked(previous=STORED), got(410), (Save, ErrorCode.STATUS)),
    "no sitemap": (asked(Kind.SITEMAP), got(404), Follow()),
    "a sitemap fails": (asked(Kind.SITEMAP), fresh(503), (Postpone, UrlState.DEFERRED, True)),
    "or is damaged": (asked(Kind.SITEMAP), fresh(error=UNREADABLE), (Postpone, UrlState.DEFERRED, True)),
    "a feed is damaged": (asked(Kind.SITEMAP, hints=Hint.FEED), fresh(error=UNREADABLE), Compare()),
    "a page for a PDF": (asked(Kind.DOWNLOAD, URL + ".pdf"), got(page=ARTICLE), (Save, ErrorCode.NOT_FOUND)),
    "an asset that is a linked page too": (asked(Kind.ASSET), fresh(page=ARTICLE), Render()),
    "a page for a picture": (asked(Kind.ASSET, hints=Hint.ASSET), fresh(page=ARTICLE), Compare()),
    "a download that is a page": (asked(Kind.DOWNLOAD), got(page=ARTICLE), (Save, "page")),
    "HEAD fails": (check("HEAD"), fresh(404), Resend(URL, "GET")),
    "HEAD hangs": (check("HEAD"), fresh(None, error=TIMEOUT), Resend(URL, "GET")),
    "GET fails too": (check(), fresh(404), Compare()),
    "GET is refused": (check(), fresh(403), REFUSED),
    "a check is told to wait": (check("HEAD", retry_after=600), fresh(503), REFUSED),
    "our proxy is down": (check(), fresh(None, error=FetchError(ErrorCode.PROXY, "down")), REFUSED),
    "a check needs cookies": (check(), fresh(302, redirect=URL, headers=COOKIE), REFUSED),
}


@pytest.mark.parametrize("case", TABLE)
def test_what_becomes_of_a_response(case):
    attempt, facts, expected = TABLE[case]
    assert brief(decide(attempt, facts, RedirectRules())) == expected


@pytest.mark.parametrize("case", [case for case, row in TABLE.items() if row[2] in (LOOP, REFUSED)])
def test_a_failure_is_decided_once(case):
    attempt, facts, _ = TABLE[case]
    error = decide(attempt, facts, RedirectRules()).error
    assert decide(attempt, facts.failed(error), RedirectRules()) == Compare()


SOME = Backlog(pages=3, links=40, has_changes=True, arriving=4)
COMMITS = {
    "nothing to do": (Backlog(), Claim(), "", False),
    "a few pages wait for the tick": (SOME, Claim(), "", False),
    "and go with it": (SOME, Claim(), "due", True),
    "many pages": (SOME._replace(pages=24), Claim(), "", True),
    "many links": (SOME._replace(links=3000), Claim(), "", True),
    "a pause must be stored": (SOME._replace(is_urgent=True), Claim(), "", True),
    "a host has run dry": (SOME, Claim(pressing=True), "", True),
    "held back, with more to come": (SOME._replace(is_held_back=True), Claim(), "", False),
    "held back, with no more": (SOME._replace(is_held_back=True, arriving=0), Claim(), "", True),
    "the last pages": (SOME, Claim(idle=True), "", True),
    "a tick with no news": (Backlog(), Claim(), "due", False),
    "a shared job renews its leases": (Backlog(), Claim(), "due shared", True),
    "an idle crawl asks for work": (Backlog(), Claim(idle=True), "due", True),
    "but not of an empty job": (Backlog(), Claim(idle=True), "due empty", False),
}


@pytest.mark.parametrize("case", COMMITS)
def test_when_a_transaction_is_worth_its_cost(case):
    backlog, demand, flags, expected = COMMITS[case]
    state = {f"is_{name}": name in flags for name in ("due", "shared", "empty")}
    assert is_worth_a_transaction(backlog, demand, **state) is expected


@pytest.mark.parametrize(
    ("links", "ticks", "need_room", "expected"),
    [(10, 0, False, True), (10, 20, False, False), (3000, 0, False, True), (3000, 0, True, False)],
)
def test_a_commit_waits_for_callbacks_unless_they_wait_for_it(links, ticks, need_room, expected):
    assert waits_for_callbacks(Backlog(links=links), ticks_waited=ticks, callbacks_need_room=need_room) is expected
