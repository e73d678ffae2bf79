"""Sitemaps in every form: URL sets, indexes, RSS and Atom feeds and plain lists, gzipped or not."""

import re
import zlib
from dataclasses import dataclass, field
from gzip import BadGzipFile, GzipFile
from html import unescape
from io import BytesIO

from w3lib.encoding import html_to_unicode

from sitecrawler.extract.page import MOST_LINKS, UnreadableError
from sitecrawler.urls.parts import resolve

LARGEST_SITEMAP = 64 * 1024 * 1024

_GZIP = b"\x1f\x8b"
_ROOT = re.compile(r"<(\w+:|)(urlset|sitemapindex|rss|feed|rdf)[\s>/]", re.I)
_ENTRY = re.compile(r"<(?:\w+:)?(?:item|entry)[\s>]", re.I)
_LINK = re.compile(r"<(?:\w+:)?link\s([^<>]*)>", re.I)
_ATTRIBUTE = re.compile(r"""(?<![\w:])([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_CDATA_WITH_MARKUP = re.compile(r"<!\[CDATA\[(?![^<]*?\]\]>).*?(?:\]\]>|\Z)", re.S)
_SNIFFED = 4096
_PIECE = 16 * 1024  # the most that is lost before a damaged place in a gzip file


@dataclass(frozen=True)
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    is_partial: bool = False  # its gzip data is cut short or damaged, and these are the URLs before that


def is_sitemap(body: bytes, media_type: str) -> bool:
    """Whether a seed's body is a sitemap rather than a page."""
    start = _decode(_unpack(body[: 4 * _SNIFFED], _SNIFFED)[0])
    if root := _ROOT.search(start):
        return "<html" not in start[: root.start()].lower()
    lines = start.split()[:20]
    return media_type != "text/html" and bool(lines) and all(line.startswith(("http://", "https://")) for line in lines)


def read_sitemap(url: str, body: bytes) -> Sitemap:
    """Read with patterns, because an XML parser stops at the bare `&` that real sitemaps are full of."""
    data, is_partial = _unpack(body, LARGEST_SITEMAP + 1)
    if len(data) > LARGEST_SITEMAP:
        raise UnreadableError(f"larger than {LARGEST_SITEMAP >> 20} MiB")
    text = _decode(data)
    root = _ROOT.search(text, 0, _SNIFFED)
    if is_partial:  # the last URL may be half of one
        text = text[: text.rfind(">" if root else "\n") + 1]
    if root and root[2].lower() in ("urlset", "sitemapindex"):
        hrefs = _texts_of(f"(?:{root[1]})?loc", text) + _alternates(text)
    elif root:
        # The links before the first entry are the feed's own, and an entry's HTML may hold any tag.
        entries = "".join(_ENTRY.split(_CDATA_WITH_MARKUP.sub("", text), maxsplit=1)[1:])
        hrefs = _texts_of("link", entries) + _alternates(entries) or _permalinks(entries)
    else:
        hrefs = [line for line in map(str.strip, text.splitlines()) if re.fullmatch(r"https?://[^<]+", line)]
    if len(set(hrefs)) > MOST_LINKS:
        raise UnreadableError(f"more than {MOST_LINKS:,} URLs")
    urls = [resolved for href in dict.fromkeys(hrefs) if href.strip() and (resolved := resolve(href, url))]
    if is_partial and not urls:
        raise UnreadableError("its gzip data is cut short or damaged")
    is_index = root and root[2].lower() == "sitemapindex"
    return Sitemap([], urls, is_partial) if is_index else Sitemap(urls, [], is_partial)


def _texts_of(tag: str, text: str) -> list[str]:
    element = re.compile(rf"<{tag}(?:\s[^<>]*)?(?<!/)>\s*(?:<!\[CDATA\[([^<]*?)\]\]>|([^<]*))", re.I)
    return [literal or _unescape(escaped) for literal, escaped in element.findall(text)]


def _alternates(text: str) -> list[str]:
    """An Atom entry's page, and a sitemap's translations."""
    links = ({name: a or b for name, a, b in _ATTRIBUTE.findall(tag)} for tag in _LINK.findall(text))
    return [_unescape(link.get("href", "")) for link in links if link.get("rel", "alternate") == "alternate"]


def _permalinks(text: str) -> list[str]:
    """An RSS item may name its page in its `guid` alone."""
    return [guid for guid in _texts_of(r"""guid(?![^<>]*["']false)""", text) if guid.startswith("http")]


def _unescape(text: str) -> str:
    """Only whole references: `&copy=1` in a query is no copyright sign."""
    return re.sub(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});", lambda entity: unescape(entity[0]), text)


def _decode(body: bytes) -> str:
    return html_to_unicode(None, body)[1]


def _unpack(body: bytes, most: int) -> tuple[bytes, bool]:
    """Return the first `most` bytes of a body that may be gzipped, and whether it is cut short or damaged in those."""
    if not body.startswith(_GZIP):
        return body[:most], False
    data = bytearray()
    with GzipFile(fileobj=BytesIO(body)) as file:
        try:
            while len(data) < most and (piece := file.read1(min(most - len(data), _PIECE))):
                data += piece
        except (EOFError, zlib.error):
            return bytes(data), True
        except BadGzipFile as error:
            # Caches put a comment after the last member. `gzip` has no exception class of its own for that.
            return bytes(data), not str(error).startswith("Not a gzipped file")
    return bytes(data), False
