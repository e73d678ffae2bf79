"""Fetching a robots.txt, as section 2.3 of RFC 9309 has it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from scrapy.http import Response

from sitecrawler.net.headers import header, redirect_target, retry_after
from sitecrawler.urls.fetcherrors import FetchError, error_of_status
from sitecrawler.urls.responses import GONE_STATUSES, REDIRECT_STATUSES, media_type
from sitecrawler.urls.robots import MAX_REDIRECTS

# A key of `Request.meta`, which the job stores: the URL of the robots.txt that names the requested sitemap.
NAMED_IN = "named_in_robotstxt"

# One request, without redirects or retries. It takes the URL, and the URL that led to it.
Get = Callable[[str, str | None], Awaitable[Response | FetchError]]


class RobotsFile(NamedTuple):
    """With neither a body nor an error the site has no rules. An error forbids everything while it lasts."""

    body: bytes | None = None
    error: FetchError | None = None
    retry_after: float | None = None


async def fetch_robots(
    origin: str, get: Get, *, get_anonymously: Get | None = None, found_on: str | None = None, delay: float = 0
) -> RobotsFile:
    """A logged-in crawl gives `get_anonymously`, since some sites fail on this file only for their members."""
    url = origin + "/robots.txt"
    answer = await _follow_redirects(url, found_on, get, delay)
    if get_anonymously and isinstance(answer, Response) and answer.status >= 500 and retry_after(answer) is None:
        await asyncio.sleep(delay)
        second = await _follow_redirects(url, found_on, get_anonymously, delay)
        # A gateway turns visitors away even while the site behind it is down, and that shows nothing of the rules.
        if isinstance(second, Response) and (answer.status == 500 or _is_the_file_or_its_absence(second)):
            answer = second
    if isinstance(answer, FetchError):
        return RobotsFile(error=answer if answer.transient or answer.is_unreachable else None)
    if 200 <= answer.status < 300:
        return RobotsFile(answer.body)
    error = error_of_status(answer.status)
    return RobotsFile(None, error, retry_after(answer)) if error.transient or answer.status >= 500 else RobotsFile()


async def _follow_redirects(url: str, found_on: str | None, get: Get, delay: float) -> Response | FetchError:
    """Section 2.3.1.2: they are followed to any host and any name."""
    answer = await get(url, found_on)
    for _ in range(MAX_REDIRECTS):
        if isinstance(answer, FetchError) or answer.status not in REDIRECT_STATUSES:
            break
        if (target := redirect_target(answer)) is None:
            break
        await asyncio.sleep(delay)
        answer, url = await get(target, url), target
    return answer


def _is_the_file_or_its_absence(response: Response) -> bool:
    is_page = media_type(header(response, "Content-Type")) == "text/html"
    return response.status in GONE_STATUSES or (response.status == 200 and not is_page)
