"""What the report reads from a stored page, with one parse."""

from typing import NamedTuple

from sitecrawler.extract.metadata import metadata_of
from sitecrawler.extract.page import Source
from sitecrawler.extract.references import Reference, references_in
from sitecrawler.extract.stored import parse_stored
from sitecrawler.urls.parts import resolve, url_key

_LONGEST_DESCRIPTION = 1000


class PageAudit(NamedTuple):
    is_canonical_html: bool
    description: str
    references: list[Reference]


def audit_page(source: Source) -> PageAudit:
    if (parsed := parse_stored(source)) is None:
        return PageAudit(False, "", [])
    metadata = metadata_of(*parsed, source.encoding)
    description = (metadata["description"] or "")[:_LONGEST_DESCRIPTION]
    return PageAudit(is_canonical(source.url, metadata["canonical"]), description, references_in(source, *parsed))


def is_canonical(url: str, canonical: str | None) -> bool:
    """Whether a page's canonical link, if it has one, names the page itself."""
    return not canonical or url_key(resolve(canonical) or url) == url_key(url)
