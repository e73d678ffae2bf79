"""What every kind of URL has to say, with the answers that most give."""

from collections.abc import Iterable
from typing import ClassVar

from scrapy.http import Response

from sitecrawler.crawling.decisions import Decision, Retry
from sitecrawler.crawling.facts import Attempt, ResponseFacts
from sitecrawler.errors import UserError
from sitecrawler.job.records import Lease
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.responses import FetchError, Outcome

KINDS: dict[int, "UrlKind"] = {}


class UrlKind:
    """How the URLs of one kind are requested and recorded. Defining a subclass adds the kind."""

    number: ClassVar[Kind]  # what jobs store for it

    # The request.
    needs_request = True
    method: str | None = None  # in place of GET
    is_anonymous = False  # it goes without cookies and credentials
    is_patient = True  # it waits out an outage, or a pause that the host asks for
    is_cached = True  # Scrapy's HTTP cache may answer it

    # The response.
    is_rendered = False
    is_download = False  # its body is kept in `files/`, whatever the argument `files` says
    has_result = True
    outcome = Outcome.FILE  # of a success that is no page
    reaches_spider = True

    def __init_subclass__(cls) -> None:
        KINDS[cls.number] = cls()

    def find(self, response: Response) -> Iterable[str]:
        """Return the addresses of this kind that a saved page refers to, if they are not among its links."""
        return ()

    def is_sampled(self, lease: Lease) -> bool:
        """Whether the URL may be left out when links like it have brought nothing new."""
        return False

    def may_be_sitemap(self, lease: Lease) -> bool:
        return False

    def wants_body(self, lease: Lease, media_type: str) -> bool | None:
        """Whether to download the body. With None, that goes by its status and type."""
        return None

    def may_render(self, attempt: Attempt) -> bool:
        """Whether the response goes to the browser if it is a page that needs one."""
        return self.is_rendered

    def speaks_for_host(self, facts: ResponseFacts) -> bool:
        """Whether the response may show that its host is down or is blocking the crawl."""
        return True

    def after_error(self, attempt: Attempt, facts: ResponseFacts, error: FetchError) -> Decision | None:
        """Return None to record the error as it is."""
        may_pass = error.transient or attempt.retries_403
        return Retry() if may_pass and attempt.was_sent and attempt.has_retry_left else None

    def after_redirect(self, attempt: Attempt, facts: ResponseFacts) -> Decision | None:
        """Return None to follow the redirect."""
        return None

    def after_file(self, attempt: Attempt, facts: ResponseFacts) -> Decision | None:
        """Called for a success that is no page. Return None to record it."""
        return None

    def refusal_of_page(self, attempt: Attempt) -> FetchError | None:
        """Return the error to record if the response is a web page, or None to save that."""
        return None


def kind_of(lease: Lease) -> UrlKind:
    try:
        return KINDS[lease.kind]
    except KeyError:
        raise UserError(f"The job has URLs of kind {lease.kind:d}, whose class is gone.", fix="Put it back.") from None
