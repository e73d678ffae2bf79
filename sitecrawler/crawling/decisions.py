"""What `decide` can answer. `respond` carries each one out."""

from dataclasses import dataclass

from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.scheduling.states import UrlState
from sitecrawler.urls.responses import FetchError
from sitecrawler.urls.scope import SkipReason

# These add to the facts, and `decide` is then asked again.


@dataclass(frozen=True)
class Hold:
    """Wait until other responses show that the host is not down or blocking the crawl."""


@dataclass(frozen=True)
class Render:
    """Send the page through the browser, if it needs that."""


@dataclass(frozen=True)
class Fail:
    """Take the response for this error."""

    error: FetchError
    note: str = ""  # for the summary


@dataclass(frozen=True)
class Compare:
    """Compare the page with its stored version."""


@dataclass(frozen=True)
class FindStandIn:
    """Find out whether the page stands in place of another."""


# These throw the response away.


@dataclass(frozen=True)
class Retry:
    """Send the request again after a back-off."""


@dataclass(frozen=True)
class Resend:
    """Send the request again at once, with this URL and method."""

    url: str
    method: str


@dataclass(frozen=True)
class LookAgain:
    """Fetch the page a second time, to learn what on it is noise."""


@dataclass(frozen=True)
class Postpone:
    """Leave the URL pending."""

    state: UrlState
    note: str = ""


@dataclass(frozen=True)
class FallBack:
    """Put the seed's http form in its place."""


# These finish the URL.


@dataclass(frozen=True)
class Follow:
    """Queue the URLs that a sitemap lists, and store no result."""


@dataclass(frozen=True)
class Skip:
    reason: SkipReason
    reaches_spider: bool = True


@dataclass(frozen=True)
class Keep:
    """Leave the stored result as it is."""

    despite_failure: bool = False


@dataclass(frozen=True)
class Save:
    """Store these facts as the URL's result. A redirect's target is then queued."""

    facts: ResponseFacts


Final = Follow | Skip | Keep | Save
Interim = Hold | Render | Fail | Compare | FindStandIn | Retry | Resend | LookAgain | Postpone | FallBack
Decision = Interim | Final
