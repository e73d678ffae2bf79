"""Reading a page: everything that the crawl and `export` take from its bytes, from one parse."""

import re
import sys
from collections.abc import Collection
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from sitecrawler.extract.blocks import Block
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.embedded import MAY_EMBED, embedded_files
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.fields import FieldReader, Fields
from sitecrawler.extract.hashes import PageHashes, embedded_in, hash_page, hash_plain_text, pictures_of
from sitecrawler.extract.links import Label, base_url, find_labelled_links, find_script_redirects
from sitecrawler.extract.modes import PageText
from sitecrawler.extract.styles.linked import LinkedSheets, sheets_stored_in, with_sheets
from sitecrawler.extract.text import LONGEST_TITLE, plain, title_of
from sitecrawler.extract.traits import PageTraits, Scripts, find_scripts, find_traits
from sitecrawler.urls.files import names_a_file
from sitecrawler.urls.parts import digest

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MOST_TAGS = 2_000_000
MOST_LINKS = 200_000

_HTML_ONLY_TAG = re.compile(r"<(script|title|textarea|style|iframe)\b([^<>]*)/>")
_COMPRESSOR = zstd.ZstdCompressor(1)  # making one costs as much as packing a small page; it has a lock for threads
PLAIN_TYPES = ("text/plain", "text/markdown")


class UnreadableError(Exception):
    """The page is past one of the limits. The message is stored as its error."""


class Source(NamedTuple):
    """A response to read. In a parameter named `packed`, the body is compressed as a job stores it."""

    url: str
    body: bytes
    encoding: str  # the one to read it in: UTF-8 if it was rendered, or else the argument `encoding`, or else its own
    media_type: str


class Extracted(NamedTuple):
    """The part of a `Page` that depends on the arguments."""

    packed_text: bytes
    fields: Fields
    rows: list[Fields]
    select_matched: bool
    title: str


class Page(NamedTuple):
    title: str
    text: str  # in the mode that was asked for; all visible text for `none`
    links: dict[str, int]  # each with its `Hint`s
    labels: dict[str, Label]  # of those links that have one
    fields: Fields  # with `each`, the matches of all its rows
    rows: list[Fields]  # one for each element that `each` matches
    select_matched: bool  # False without `select`
    digest: int | None  # of all that it shows, if that is anything
    links_digest: int
    hashes: PageHashes  # of the whole page, whatever the arguments are
    traits: PageTraits
    scripts: Scripts | None
    packed_body: bytes
    packed_text: bytes
    text_size: int  # in bytes
    missing_sheets: Collection[str] = ()  # the URLs of the style sheets with which it must be read again
    lines: bytes | None = None  # see `content.changes.read_new_version`


def pack(data: bytes) -> bytes:
    return _COMPRESSOR.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


def unpack(data: bytes) -> bytes:
    return zstd.decompress(data)


def read_page(
    source: Source, extraction: Extraction, noise: Collection[int] = (), sheets: LinkedSheets | None = None
) -> Page:
    """Parse a response. `noise` has the `positions` of blocks to leave out of the hashes, such as a clock."""
    return read_with_blocks(source, extraction, noise, sheets)[0]


def read_with_blocks(
    source: Source, extraction: Extraction, noise: Collection[int], sheets: LinkedSheets | None
) -> tuple[Page, PageText | None]:
    """Also return the parsed page, which cannot leave this process. Plain text has none."""
    url, encoding = source.url, source.encoding
    html = decode_body(source.body, encoding)
    scripts, styles, page_text = None, None, None
    links: dict[str, int] = {}
    labels: dict[str, Label] = {}
    if source.media_type in PLAIN_TYPES:
        text, extracted = _read_plain(html, extraction)
        shown = text.rstrip()
        hashes, traits = hash_plain_text(url, shown), PageTraits(plain=True, signature=digest(shown))
    else:
        dom = parse_html(html, source.media_type, sheets)
        base = base_url(dom, url)
        page_text = PageText(dom, base, encoding, extraction)
        blocks, visible, styles = page_text.whole.blocks, page_text.visible, page_text.styles
        links, labels = find_labelled_links(dom, base, encoding, blocks)
        links = links or find_script_redirects(dom, html, base, encoding)
        if len(links) > MOST_LINKS:
            raise UnreadableError(f"more than {MOST_LINKS:,} links")
        text, extracted = _read_html(html, page_text)
        embedded = [*embedded_in(dom), *filter(names_a_file, links)]
        hashes = hash_page(url, extracted.title, blocks, embedded, set(noise))
        traits = find_traits(dom, url, extracted.title, blocks, hashes)
        scripts = find_scripts(dom, blocks, visible)
        pictures = [image for block in blocks if block.images for image in pictures_of(block)]
        shown = "\n".join([extracted.title, visible, *pictures, *embedded]) if visible or pictures or embedded else ""
    page = Page(
        **extracted._asdict(),
        text=text,
        links=links,
        labels=labels,
        digest=digest(shown) if shown else None,
        links_digest=digest(" ".join(links)),
        hashes=hashes,
        traits=traits,
        scripts=scripts,
        packed_body=with_sheets(pack(source.body), styles.used_sheets() if styles else {}),
        text_size=len(text.encode()),
        missing_sheets=styles.cascade.missing if styles else (),
    )
    return page, page_text


def read_packed(packed: Source, extraction: Extraction, noise: Collection[int] = ()) -> Page:
    return read_page(packed._replace(body=unpack(packed.body)), extraction, noise, sheets_stored_in(packed.body))


def extract_stored(packed: Source, extraction: Extraction, packed_text: bytes | None = None) -> Extracted:
    """Read a page again from its packed body, for other arguments. Its links and hashes are not needed.

    `packed_text` is its stored text if that is still right, which saves most of the work.
    """
    html = decode_stored(packed)
    if packed.media_type in PLAIN_TYPES:
        return _read_plain(html, extraction)[1]
    dom = parse_html(html, packed.media_type, sheets_stored_in(packed.body))
    page_text = PageText(dom, base_url(dom, packed.url), packed.encoding, extraction)
    return _read_html(html, page_text, None if extraction.select else packed_text)[1]


def _read_plain(content: str, extraction: Extraction) -> tuple[str, Extracted]:
    text = _with_last_newline(plain(content).rstrip())
    return text, Extracted(pack(text.encode()), {name: [] for name in extraction.fields}, [], False, "")


def _read_html(html: str, page: PageText, packed_text: bytes | None = None) -> tuple[str, Extracted]:
    """Return the text too, unless `packed_text` is given in its place."""
    fields, rows = FieldReader(page, html).read()
    text, select_matched = "", False
    if packed_text is None:
        text, select_matched = page.chosen()
        text = _with_last_newline(text)
        packed_text = pack(text.encode())
    return text, Extracted(packed_text, fields, rows, select_matched, title_of(page.dom)[:LONGEST_TITLE])


def _with_last_newline(text: str) -> str:
    return text and f"{text}\n"


def decode_body(body: bytes, encoding: str) -> str:
    return html_to_unicode(f"charset={encoding}", body)[1]


def parse_html(html: str, media_type: str, sheets: LinkedSheets | None = None) -> Dom:
    if len(html) > MOST_TAGS and html.count("<") > MOST_TAGS:
        raise UnreadableError(f"more than {MOST_TAGS:,} tags")
    if media_type == "application/xhtml+xml":
        # Read as HTML, `<script/>` would swallow the rest of the page.
        html = _HTML_ONLY_TAG.sub(r"<\1\2></\1>", html)
    if "shadowrootmode" in html:
        html = _open_shadow_roots(html)
    return Dom(html, sheets)


def _open_shadow_roots(html: str) -> str:
    """Unwrap the `<template>` of each declarative shadow root, since a browser shows its content."""
    shown: list[bool] = []

    def rename(tag: re.Match[str]) -> str:
        if not tag[1]:
            shown.append("shadowrootmode" in tag[0])
        return "" if shown and (shown.pop() if tag[1] else shown[-1]) else tag[0]

    return re.sub(r"<(/?)template\b[^<>]*>", rename, html)


def decode_stored(packed: Source) -> str:
    return decode_body(unpack(packed.body), packed.encoding)


def parse_stored(packed: Source) -> tuple[Dom, str] | None:
    """Return the parsed page and its base URL, or None if it is plain text."""
    if packed.media_type in PLAIN_TYPES:
        return None
    dom = parse_html(decode_stored(packed), packed.media_type, sheets_stored_in(packed.body))
    return dom, base_url(dom, packed.url)


def embedded_in_stored(packed: Source) -> dict[str, int]:
    """Return the files that a stored page embeds, each with its `Hint`s."""
    parsed = parse_stored(packed) if MAY_EMBED.search(unpack(packed.body)) else None
    return embedded_files(*parsed, packed.encoding) if parsed else {}


def blocks_of(packed: Source) -> list[Block]:
    dom, base = parse_stored(packed) or (Dom(""), packed.url)
    return PageText(dom, base, packed.encoding, Extraction()).whole.blocks
