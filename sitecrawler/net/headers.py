"""Reading the headers of Scrapy's requests and responses."""

import re
import time

from scrapy.http import Response

from sitecrawler.net import pace
from sitecrawler.urls.fetcherrors import error_of_status
from sitecrawler.urls.parts import resolve

_SECRET = re.compile(
    r"cookie|auth(?!ority)|token|secret|passw|session|credential|jwt|[cx]srf|signature|[-_]key$|apikey", re.I
)


def is_secret(name: str) -> bool:
    """Whether a request header of this name logs the request in."""
    return bool(_SECRET.search(name))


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
    now = pace.http_date(header(response, "Date")) or time.time()
    return pace.retry_after(header(response, "Retry-After"), now)


def redirect_target(response: Response) -> str | None:
    location = escaped_header(response, "Location")
    return resolve(location, response.url) if location else None
