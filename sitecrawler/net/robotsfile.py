"""Fetching a robots.txt, as section 2.3 of RFC 9309 has it."""

import asyncio
from functools import partial
from typing import NamedTuple

from scrapy.http import Response

from sitecrawler.net.headers import Get, follow_redirects, header, retry_after
from sitecrawler.urls.responses import GONE_STATUSES, FetchError, error_of_status, media_type
from sitecrawler.urls.robots import MAX_REDIRECTS

# A key of `Request.meta`, which the job stores: the URL of the robots.txt that names the requested sitemap.
NAMED_IN = "named_in_robotstxt"


class RobotsFile(NamedTuple):
    """With neither a body nor an error the site has no rules. An error forbids everything while it lasts."""

    body: bytes | None = None
    error: FetchError | None = None
    retry_after: float | None = None


async def fetch_robots(
    origin: str, get: Get, *, get_anonymously: Get | None = None, found_on: str | None = None, delay: float = 0
) -> RobotsFile:
    """A logged-in crawl gives `get_anonymously`, since some sites fail on this file only for their members."""
    # Section 2.3.1.2: redirects are followed to any host and any path.
    fetch = partial(follow_redirects, origin + "/robots.txt", found_on, limit=MAX_REDIRECTS, delay=delay)
    answer = await fetch(get)
    if get_anonymously and isinstance(answer, Response) and answer.status >= 500 and retry_after(answer) is None:
        await asyncio.sleep(delay)
        second = await fetch(get_anonymously)
        # A gateway refuses anonymous requests even while the site is down. That does not mean there are no rules.
        if isinstance(second, Response) and (answer.status == 500 or _is_the_file_or_its_absence(second)):
            answer = second
    if isinstance(answer, FetchError):
        return RobotsFile(error=answer if answer.transient or answer.is_unreachable else None)
    if 200 <= answer.status < 300:
        return RobotsFile(answer.body)
    error = error_of_status(answer.status)
    return RobotsFile(None, error, retry_after(answer)) if error.transient or answer.status >= 500 else RobotsFile()


def _is_the_file_or_its_absence(response: Response) -> bool:
    is_page = media_type(header(response, "Content-Type")) == "text/html"
    return response.status in GONE_STATUSES or (response.status == 200 and not is_page)
