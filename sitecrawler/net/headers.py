"""Reading a response's headers, and following its redirects."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from datetime import UTC
from email.utils import parsedate_to_datetime

from scrapy.http import Response

from sitecrawler.urls.parts import resolve, site_of
from sitecrawler.urls.responses import REDIRECT_STATUSES, FetchError, error_of_status

# Sends one request, without redirects or retries. It takes the URL, and the URL that led to it.
Get = Callable[[str, str | None], Awaitable[Response | FetchError]]


def header(response: Response, name: str) -> str:
    value = response.headers.get(name)
    return value.decode("utf-8", "replace") if value else ""


def escaped_header(response: Response, name: str) -> str:
    """A header that holds a URL. Bytes that are not ASCII are escaped, so they go back to the host as they came."""
    return "".join(chr(byte) if byte < 0x80 else f"%{byte:02X}" for byte in response.headers.get(name) or b"")


def retry_after(response: Response) -> float | None:
    """The seconds for which a failing response asks us to wait, if it does."""
    if response.status < 400 or not error_of_status(response.status).transient:
        return None
    # The host's own clock, since ours may differ from it.
    now = _http_date(header(response, "Date")) or time.time()
    return parse_retry_after(header(response, "Retry-After"), now)


def parse_retry_after(value: str, now: float) -> float | None:
    """Seconds to wait, from either form in RFC 9110, 10.2.3."""
    if re.fullmatch(r"\d+(\.\d+)?", value.strip()):
        return float(value)
    moment = _http_date(value)
    return None if moment is None else max(moment - now, 0)


def _http_date(value: str) -> float | None:
    try:
        moment = parsedate_to_datetime(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def redirect_target(response: Response) -> str | None:
    """The absolute URL in the Location header, whatever the status."""
    location = escaped_header(response, "Location")
    return resolve(location, response.url) if location else None


def next_url(response: Response) -> str | None:
    """The URL that a client would go on to, if the response is a redirect."""
    return redirect_target(response) if response.status in REDIRECT_STATUSES else None


async def follow_redirects(
    url: str, found_on: str | None, get: Get, *, limit: int, delay: float = 0, within_site: bool = False
) -> Response | FetchError:
    """Download a URL. The result is a redirect if `limit` were followed, or if `within_site` forbids the next one."""
    answer = await get(url, found_on)
    for _ in range(limit):
        if isinstance(answer, FetchError) or not (target := next_url(answer)):
            break
        if within_site and site_of(target) != site_of(url):
            break
        await asyncio.sleep(delay)
        answer, url = await get(target, url), target
    return answer
