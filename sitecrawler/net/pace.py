"""Reading the waits that a host asks for."""

import re
from datetime import UTC
from email.utils import parsedate_to_datetime


def retry_after(header: str, now: float) -> float | None:
    """Seconds to wait, from either form in RFC 9110, 10.2.3."""
    if re.fullmatch(r"\d+(\.\d+)?", header.strip()):
        return float(header)
    moment = http_date(header)
    return None if moment is None else max(moment - now, 0)


def http_date(header: str) -> float | None:
    try:
        moment = parsedate_to_datetime(header)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
