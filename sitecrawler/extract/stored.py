"""Opening a page that a job has stored. Its `Source` holds the body packed."""

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.links import base_url
from sitecrawler.extract.page import _PLAIN_TYPES, Source, _decode, _parse, unpack


def decode_stored(packed: Source) -> str:
    return _decode(unpack(packed.body), packed.encoding)


def parse_stored(packed: Source) -> tuple[Dom, str] | None:
    """Return the parsed page and its base URL, or None if it is plain text."""
    if packed.media_type in _PLAIN_TYPES:
        return None
    dom = _parse(decode_stored(packed), packed.media_type)
    return dom, base_url(dom, packed.url)
