"""Reading a page: everything that the crawl and `export` take from its bytes, from one parse."""

import re
import sys
from dataclasses import dataclass, replace
from itertools import islice

from w3lib.encoding import html_to_unicode

from sitecrawler.extract import text as texts
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.links import base_url, find_forwards, find_links
from sitecrawler.extract.scripts import find_scaffold
from sitecrawler.policy.rendering import Scripts
from sitecrawler.policy.responses import SHORT_PAGE
from sitecrawler.policy.traps import Marks, content_marks, without_volatile_parts
from sitecrawler.policy.urls import digest, path_of, target_of

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MOST_TAGS = 2_000_000
MOST_LINKS = 200_000
LONGEST_TITLE = 1000

_LONGEST_FORWARDING_PAGE = 10_000
_HTML_ONLY_TAG = re.compile(r"<(script|title|textarea|style|iframe)\b([^<>]*)/>")

Reading = tuple[bytes, dict[str, list[str]]]  # a page's packed text, and its fields


class UnreadableError(Exception):
    """The page is past one of the limits. The message is stored as its error."""


@dataclass(frozen=True, slots=True)
class Source:
    url: str
    body: bytes
    encoding: str
    media_type: str


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    text: str  # in the mode that was asked for; all visible text for `none`
    links: dict[str, int]  # each with its `Hint`s
    fields: dict[str, list[str]]
    digest: int | None  # of the visible text, if there is any
    signature: int  # see `policy.vetting`
    marks: Marks
    pictures: str  # the paths of its first images
    scripts: Scripts | None
    packed_body: bytes
    packed_text: bytes
    text_size: int  # in bytes


def pack(data: bytes) -> bytes:
    return zstd.compress(data, 1)


def unpack(data: bytes) -> bytes:
    return zstd.decompress(data)


def read_page(source: Source, extraction: Extraction) -> Page:
    url, encoding = source.url, source.encoding
    html = html_to_unicode(f"charset={encoding}", source.body)[1]
    title, images, scripts = "", [], None
    links: dict[str, int] = {}
    fields: dict[str, list[str]] = {name: [] for name in extraction.fields}
    if source.media_type in ("text/plain", "text/markdown"):
        text = visible = texts.plain(html).rstrip()
    else:
        dom = _parse(html, source.media_type)
        base, title = base_url(dom, url), texts.title_of(dom)[:LONGEST_TITLE]
        links = find_links(dom, base, encoding)
        if not links and len(html) < _LONGEST_FORWARDING_PAGE:
            links = find_forwards(dom, base, encoding)
        if len(links) > MOST_LINKS:
            raise UnreadableError(f"more than {MOST_LINKS:,} links")
        if extraction.fields:
            from sitecrawler.extract.fields import extract_fields

            fields = extract_fields(html, extraction.fields, base, encoding)
        scaffold = find_scaffold(dom)
        texts.remove_unseen(dom)
        images = [element.attrs.get("src") or "" for element in islice(dom.elements("img"), 100)]
        text = texts.markdown(Dom(dom.tree.html or ""), base, encoding) if extraction.text == "markdown" else ""
        visible = texts.visible_text(dom)
        if extraction.text == "main":
            text = texts.main_text(html, url)
        scripts = scaffold.with_text(visible) if scaffold else None
    text = text or visible
    text += "\n" if text else ""
    whole, data = digest(visible), text.encode()
    return Page(
        title=title,
        text=text,
        links=links,
        fields=fields,
        digest=whole if visible else None,
        signature=_signature(url, title, visible, list(links)) if len(visible) < SHORT_PAGE else whole,
        marks=content_marks(url, visible, images),
        pictures=" ".join(image.partition("?")[0][-100:] for image in images[:10]),
        scripts=scripts,
        packed_body=pack(source.body),
        packed_text=pack(data),
        text_size=len(data),
    )


def read_stored(packed: Source, extraction: Extraction) -> Reading:
    page = read_page(replace(packed, body=unpack(packed.body)), extraction)
    return page.packed_text, page.fields


def _parse(html: str, media_type: str) -> Dom:
    if len(html) > MOST_TAGS and html.count("<") > MOST_TAGS:
        raise UnreadableError(f"more than {MOST_TAGS:,} tags")
    if media_type == "application/xhtml+xml":
        # Read as HTML, `<script/>` would swallow the rest of the page.
        html = _HTML_ONLY_TAG.sub(r"<\1\2></\1>", html)
    if "shadowrootmode" in html:
        html = _open_shadow_roots(html)
    return Dom(html)


def _open_shadow_roots(html: str) -> str:
    """A declarative shadow root is a template that the reader does see."""
    shown: list[bool] = []

    def rename(tag: re.Match[str]) -> str:
        if not tag[1]:
            shown.append("shadowrootmode" in tag[0])
        return "" if shown and (shown.pop() if tag[1] else shown[-1]) else tag[0]

    return re.sub(r"<(/?)template\b[^<>]*>", rename, html)


def _signature(url: str, title: str, text: str, links: list[str]) -> int:
    target = target_of(url)
    words = f"{title}\n{text}".replace(target, "") if len(target) > 1 else f"{title}\n{text}"
    paths = {path_of(link) for link in links[:50]} - {path_of(url)}
    return digest(without_volatile_parts(f"{words}\n{sorted(paths)}"))
