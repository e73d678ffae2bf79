"""Opening a page that a job has stored. Its `Source` holds the body packed."""

from sitecrawler.extract.blocks import Block
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.embedded import MAY_EMBED, embedded_files
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.links import base_url
from sitecrawler.extract.modes import PageText
from sitecrawler.extract.page import PLAIN_TYPES, Source, decode_body, parse_html, unpack


def decode_stored(packed: Source) -> str:
    return decode_body(unpack(packed.body), packed.encoding)


def parse_stored(packed: Source) -> tuple[Dom, str] | None:
    """Return the parsed page and its base URL, or None if it is plain text."""
    if packed.media_type in PLAIN_TYPES:
        return None
    dom = parse_html(decode_stored(packed), packed.media_type)
    return dom, base_url(dom, packed.url)


def embedded_in_stored(packed: Source) -> dict[str, int]:
    parsed = parse_stored(packed) if MAY_EMBED.search(unpack(packed.body)) else None
    return embedded_files(*parsed, packed.encoding) if parsed else {}


def blocks_of(packed: Source) -> list[Block]:
    dom, base = parse_stored(packed) or (Dom(""), packed.url)
    return PageText(dom, base, packed.encoding, Extraction()).whole.blocks
