"""The files that a page embeds or shows in a viewer, and the links whose markup says that they are downloads."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import parse_qsl, urlsplit

from ada_url import join_url

from sitecrawler.extract.dom import Dom
from sitecrawler.urls.files import extension_of, extensions_of_type, is_file_name, names_a_file
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.parts import path_of, resolve
from sitecrawler.urls.responses import media_type

MAY_EMBED = re.compile(rb"<(?:embed|object|i?frame)\b", re.I)

_FILE = Hint.FILE.value
_LONGEST_URL = 2000
_SOURCES = {"embed": "src", "object": "data", "param": "value", "iframe": "src", "frame": "src"}
_DOCUMENTS = frozenset("pdf doc docx xls xlsx ppt pptx odt ods odp epub".split())
_MAY_VIEW = re.compile(rf"[?#](?:.*\.(?:{'|'.join(_DOCUMENTS)})\b|(?:.*&)?file=)", re.I)
_EXTENSION = re.compile(r"(?<=\S)\.[a-z]\w{1,3}(?![^\s()（）,])", re.I)
_STATIC_PAGE = re.compile(r"(?:\.html?|/)$", re.I)


def add_files(links: dict[str, int], dom: Dom, base: str, encoding: str, names: Mapping[str, str]) -> None:
    """Add these files to a page's `links`, keeping the hints that are there. `names` has the links' texts by URL."""
    named = [(url, _FILE) for url, name in names.items() if _has_a_file_name(name) and _needs_the_hint(url)]
    for url, hints in [*embedded_files(dom, base, encoding).items(), *_linked_files(dom, base, encoding), *named]:
        links[url] = links.get(url, 0) | hints


def embedded_files(dom: Dom, base: str, encoding: str) -> dict[str, int]:
    """What a browser loads with the page, less the pages in its frames. Each URL comes with its `Hint`s."""
    found: dict[str, int] = {}
    for element in dom.elements(*_SOURCES):
        tag, attributes = element.tag or "", element.attributes
        if tag == "param" and (attributes.get("name") or "").lower() != "src":
            continue
        href = attributes.get(_SOURCES[tag])
        if href and (url := resolve(href, base, encoding)):
            if (is_document := _has_document_type(attributes)) or not tag.endswith("frame"):
                found[url] = _FILE if is_document else found.get(url, 0)
            found |= dict.fromkeys(_viewed(href, base, is_shown=True), _FILE)
    return found


def _linked_files(dom: Dom, base: str, encoding: str) -> Iterator[tuple[str, int]]:
    for element in dom.tree.css("a[download], a[type], a[title*='.'], a[href*='='], a[href*='.pdf' i]"):
        attributes = element.attributes
        if not (href := attributes.get("href")):
            continue
        yield from ((viewed, _FILE) for viewed in _viewed(href, base, is_shown=False))
        is_marked = "download" in attributes or _has_document_type(attributes)
        is_named = href[0] != "#" and (is_marked or _has_a_file_name(attributes.get("title") or ""))
        if is_named and (url := resolve(href, base, encoding)) and _needs_the_hint(url):
            yield url, _FILE


def _has_a_file_name(text: str) -> bool:
    return "<" not in text and any(map(is_file_name, _EXTENSION.findall(text)))


def _needs_the_hint(url: str) -> bool:
    """A URL with a file's extension needs none, and must get none if it is a wiki's page about the file."""
    return not is_file_name(path_of(url))


def _has_document_type(attributes: Mapping[str, str | None]) -> bool:
    declared = attributes.get("type")
    return bool(declared and _DOCUMENTS.intersection(extensions_of_type(media_type(declared))))


def _viewed(href: str, base: str, *, is_shown: bool) -> Iterator[str]:
    """Yield the files whose URLs a viewer, such as PDF.js, is given in its query or its fragment.

    Images do not count, since share buttons are given those in the same way. A server-side script may take the value
    for a path on its own disk, so there it must be an absolute URL, or an absolute path in a frame (`is_shown`).
    """
    if not _MAY_VIEW.search(href[:_LONGEST_URL]):
        return
    try:
        viewer = urlsplit(join_url(base, href))
    except ValueError:
        return
    is_static = bool(_STATIC_PAGE.search(viewer.path))
    for name, value in parse_qsl(f"{viewer.query}&{viewer.fragment}", keep_blank_values=True):
        address = value or name
        is_whole = address.startswith(("http://", "https://", *(["/"] if is_shown else [])))
        is_relative = is_static and ("/" in address or name == "file" or is_shown)  # and not the words of a search
        url = resolve(address, viewer.geturl()) if is_whole or is_relative else None
        if url is None:
            continue
        is_document = extension_of(path_of(url)) in _DOCUMENTS and names_a_file(url)
        if is_document or (name == "file" and "/" in value and not _STATIC_PAGE.search(path_of(url))):
            yield url
