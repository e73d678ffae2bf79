"""What to do with a response. This is a pure function: it changes nothing and waits for nothing."""

from sitecrawler.crawling.decisions import (
    Compare,
    Decision,
    Fail,
    FallBack,
    Final,
    FindStandIn,
    Follow,
    Hold,
    Keep,
    LookAgain,
    Postpone,
    Render,
    Resend,
    Save,
    Skip,
)
from sitecrawler.crawling.facts import Attempt, ResponseFacts, Step
from sitecrawler.crawling.kinds.base import UrlKind, kind_of
from sitecrawler.crawling.redirects import RedirectRules
from sitecrawler.job.results import LOOP_ERROR
from sitecrawler.urls.parts import url_key
from sitecrawler.urls.responses import GONE_STATUSES, ErrorCode, FetchError
from sitecrawler.urls.scope import SkipReason

_NO_HTTPS = (ErrorCode.CONNECTION, ErrorCode.TIMEOUT, ErrorCode.PROXY)
_MOST_BOUNCES = 3


def decide(attempt: Attempt, facts: ResponseFacts, redirects: RedirectRules) -> Decision:
    """Return the next step for a response. Costly steps come late, so a response that is thrown away is spared them."""
    kind, step, page = kind_of(attempt.lease), facts.step, facts.page
    if step < Step.TRUSTED:
        has_no_https = attempt.may_fall_back and facts.error and facts.error.code in _NO_HTTPS
        return FallBack() if has_no_https else Hold()
    if facts.postponed:
        return Postpone(facts.postponed)
    if facts.needs_second_look:
        return LookAgain()
    if step < Step.RENDERED and (page or facts.shell) and kind.may_render(attempt) and attempt.method == "GET":
        return Render()
    if step < Step.FAILED and facts.error and (decision := kind.after_error(attempt, facts, facts.error)):
        return decision
    if step < Step.FAILED and (decision := _after_redirect(attempt, facts, kind, redirects)):
        return decision
    if not (page or facts.error or facts.redirect or facts.skip) and (decision := kind.after_file(attempt, facts)):
        return decision
    if step < Step.COMPARED:
        return Compare()
    if facts.skip:
        return Skip(facts.skip)
    if step < Step.JUDGED and page and (page.traits.gate or attempt.is_walked):
        return FindStandIn()
    if attempt.is_walked and page and page.traits.says_not_found and not page.traits.gate:
        return Fail(FetchError(ErrorCode.NOT_FOUND, "the page says that there is no such ID"))
    return _final(attempt, facts, kind)


def _after_redirect(attempt: Attempt, facts: ResponseFacts, kind: UrlKind, redirects: RedirectRules) -> Decision | None:
    """Return None unless it is a redirect that cannot be followed as a URL of its own."""
    target, meta = facts.redirect, attempt.meta
    if not (target and redirects.follows(meta, facts)):
        return None
    if meta.get("redirect_times", 0) >= redirects.most_hops or meta.get("redirect_ttl") == 0:
        return Fail(FetchError(ErrorCode.REDIRECT, "too many redirects"))
    if decision := kind.after_redirect(attempt, facts):
        return decision
    if url_key(target) != url_key(attempt.lease.url) or attempt.method not in ("GET", "HEAD"):
        return None
    # A page that redirects to itself has set a cookie or added a session ID.
    changes_something = target != attempt.url or facts.rendered or facts.has_header("Set-Cookie")
    if changes_something and attempt.bounces < _MOST_BOUNCES:
        return Resend(target, attempt.method)
    return Fail(FetchError(ErrorCode.REDIRECT, LOOP_ERROR))


def _final(attempt: Attempt, facts: ResponseFacts, kind: UrlKind) -> Final:
    url, previous = attempt.lease.url, attempt.lease.previous
    if facts.sitemap or not kind.has_result:
        return Follow()
    if attempt.is_anonymous and facts.signature(url).log_in:
        return Skip(SkipReason.ACTION, reaches_spider=False)
    if facts.page and (error := kind.refusal_of_page(attempt)):
        facts = facts.failed(error)
    if previous and facts.status == 304:
        return Keep()
    if previous and previous.has_content:
        # Only new content, a move or a plain "gone" replaces a stored page or file.
        is_doubtful = (facts.error and facts.status not in GONE_STATUSES) or facts.signature(url).alarming
        if is_doubtful and not (facts.page and facts.page.digest == previous.digest):
            return Keep(despite_failure=True)
        if facts.stand_in is SkipReason.MISSING:
            return Save(facts)
    # The spider still gets a stand-in, for its links or to log in.
    return Skip(facts.stand_in) if facts.stand_in and facts.page else Save(facts)
