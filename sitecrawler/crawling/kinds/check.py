"""A link that is only checked: its status is asked for, and its host is not crawled."""

from sitecrawler.crawling.decisions import Decision, Fail, Resend
from sitecrawler.crawling.facts import Attempt, ResponseFacts
from sitecrawler.crawling.kinds.base import UrlKind
from sitecrawler.job.records import Lease
from sitecrawler.scheduling.throttle import SHORT_WAIT
from sitecrawler.urls.files import SHEET_TYPE
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.responses import REFUSES_ROBOTS, ErrorCode, FetchError, Outcome


class CheckKind(UrlKind):
    number = Kind.CHECK
    method = "HEAD"
    is_anonymous = True
    is_patient = False
    is_cached = False
    outcome = Outcome.CHECKED
    reaches_spider = False

    def wants_body(self, lease: Lease, media_type: str) -> bool:
        """A page's style sheet is read, so that its pictures and fonts can be checked too."""
        return media_type == SHEET_TYPE and bool(lease.hints & Hint.ASSET)

    def after_file(self, attempt: Attempt, facts: ResponseFacts) -> Decision | None:
        needs_body = attempt.method == "HEAD" and self.wants_body(attempt.lease, facts.media_type or "")
        return Resend(attempt.url, "GET") if needs_body else None

    def speaks_for_host(self, facts: ResponseFacts) -> bool:
        return False

    def after_error(self, attempt: Attempt, facts: ResponseFacts, error: FetchError) -> Decision | None:
        if attempt.was_sent and _is_refusal(attempt, facts, error):
            may_pass = facts.status == 429 or attempt.retry_after is not None
            return Fail(FetchError(ErrorCode.REFUSED, error.text, retry_next_run=may_pass))
        # Many servers answer HEAD wrongly, and some never do.
        may_be_head_s_fault = error.code is ErrorCode.TIMEOUT or not error.is_unreachable
        if attempt.was_sent and attempt.method == "HEAD" and may_be_head_s_fault:
            return Resend(attempt.url, "GET")
        if retry := super().after_error(attempt, facts, error):
            return retry
        if error.is_on_our_side:
            note = f"Some links could not be checked ({error.text}). Check your proxy or network, and run this again."
            return Fail(FetchError(ErrorCode.REFUSED, error.text, retry_next_run=True), note)
        return None

    def after_redirect(self, attempt: Attempt, facts: ResponseFacts) -> Decision | None:
        """A check sends no cookies, so it would never leave a loop of redirects that sets one."""
        is_loop = facts.redirect in (attempt.url, *attempt.meta.get("redirect_urls", ()))
        if is_loop and facts.has_header("Set-Cookie"):
            return Fail(FetchError(ErrorCode.REFUSED, "the host insists on cookies"))
        return None


def _is_refusal(attempt: Attempt, facts: ResponseFacts, error: FetchError) -> bool:
    """Whether the host will not tell the link's status. Some hosts refuse only HEAD, so GET has the last word."""
    if (attempt.retry_after or 0) > SHORT_WAIT:
        return True
    is_refused = error.code is ErrorCode.HTTP_VERSION or facts.status in REFUSES_ROBOTS
    return attempt.method == "GET" and (is_refused or facts.has_header("cf-mitigated"))
