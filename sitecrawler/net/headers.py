"""Reading a response's headers, and following its redirects."""

import re
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

from scrapy.http import Response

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
    now = _http_date(header(response, "Date")) or time.time()
    return parse_retry_after(header(response, "Retry-After"), now)


def redirect_target(response: Response) -> str | None:
    location = escaped_header(response, "Location")
    return resolve(location, response.url) if location else None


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
