"""Writing one file of the mirror. This runs in a reader process."""

import os
import re
import shutil
from codecs import BOM_UTF8
from contextlib import suppress
from typing import NamedTuple

from sitecrawler.errors import cannot_write
from sitecrawler.extract.assets import css_parts
from sitecrawler.extract.css import decode_asset
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.links import base_url
from sitecrawler.extract.page import PLAIN_TYPES, Source, decode_stored, parse_html
from sitecrawler.outputs.mirror.page import copy_of_page
from sitecrawler.outputs.mirror.places import Addresses, places_of
from sitecrawler.outputs.pagefiles import read_text_file, write_text_file
from sitecrawler.urls.filenames import path_in
from sitecrawler.urls.files import extension_of
from sitecrawler.urls.parts import path_of

# Without headers, a browser goes by a file's extension.
_BY_TYPE = {"text/css": "css", "image/svg+xml": "svg", "text/javascript": "js", "application/javascript": "js"}
_OPEN_AS_PAGES = frozenset("html htm shtml shtm xhtml xht xhtm mht mhtml xml xsl xslt xbl".split())
_SMALLEST_LINKED = 1024 * 1024
_MAY_BE_ACTIVE = re.compile(rb"script|\son\w+\s*=|foreignObject|/xhtml|\0|<!ENTITY", re.I)
_ACTIVE_IN_SVG = frozenset("script iframe frame object embed form meta".split())


class Written(NamedTuple):
    size: int
    used: set[int] = set()  # as `Addresses` has them
    lacking: set[int] = set()


def extension_of_copy(url: str, content_type: str, download: str | None) -> str:
    """`download` is the URL's file, or None if it is a saved page."""
    if download is None:
        return ".txt" if content_type in PLAIN_TYPES else ".htm" if path_of(url).endswith(".htm") else ".html"
    extension = _BY_TYPE.get(content_type) or extension_of(download)
    # Only a saved page is given a policy that keeps it from the live site.
    return ".txt" if extension in _OPEN_AS_PAGES else f".{extension}"


def write_page(packed: Source, folder: str, path: str, is_rendered: bool) -> Written:
    html = decode_stored(packed)
    if packed.media_type in PLAIN_TYPES:
        return Written(_write(folder, path, BOM_UTF8 + html.encode()))
    dom = Dom(html) if "shadowrootmode" in html else parse_html(html, packed.media_type)  # which would unwrap those
    addresses = Addresses(folder, path, places_of(folder), base_url(dom, packed.url), packed.encoding)
    copy = copy_of_page(html, dom, addresses, is_rendered=is_rendered)
    return Written(_write(folder, path, BOM_UTF8 + copy.encode()), addresses.used, addresses.lacking)


def write_download(url: str, folder: str, path: str, download: str, encoding: str) -> Written | None:
    """`encoding` is that of a style sheet or a script. Returns None if the download has been deleted."""
    extension = extension_of(path)
    if extension not in ("css", "js", "svg"):
        return _duplicate(folder, path, download)
    if (data := read_text_file(folder, download)) is None:
        return None
    if extension == "svg":
        return Written(_write(folder, path, _inert_svg(data)))
    # A page may name another encoding for either, but a byte order mark overrules that.
    text, addresses = decode_asset(data, encoding), Addresses(folder, path, places_of(folder), url, "utf-8")
    if extension == "css":
        data = BOM_UTF8 + addresses.fill(css_parts(text)).encode()
    elif not data.isascii() and "\ufffd" not in text:
        data = BOM_UTF8 + text.encode()
    return Written(_write(folder, path, data), addresses.used, addresses.lacking)


def _inert_svg(svg: bytes) -> bytes:
    """Opened by itself or in a frame, a drawing would run its scripts outside any page's policy."""
    if not _MAY_BE_ACTIVE.search(svg):
        return svg
    from lxml import etree  # few drawings need it

    try:
        root = etree.fromstring(svg, etree.XMLParser(recover=True, resolve_entities="internal", huge_tree=True))
    except etree.XMLSyntaxError:
        root = None
    if root is None:
        return b""
    for element in root.iter(etree.Element):
        for name, value in element.items():
            if name.startswith("on") or "javascript:" in value.lower():
                del element.attrib[name]
    etree.strip_elements(root, *(f"{{*}}{tag}" for tag in _ACTIVE_IN_SVG), with_tail=False)
    return bytes(etree.tostring(root, encoding="utf-8"))


def _duplicate(folder: str, path: str, download: str) -> Written | None:
    """A large file gets a second name instead, where the file system allows that."""
    source, target = path_in(folder, download), path_in(folder, path)
    if not os.path.isfile(source):
        return None
    try:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with suppress(FileNotFoundError):
            os.remove(target)  # writing to it might change the download too
        if (size := os.path.getsize(source)) >= _SMALLEST_LINKED:
            with suppress(OSError):
                os.link(source, target)
                return Written(size)
        shutil.copyfile(source, target)
    except OSError as error:
        raise cannot_write(os.path.join(folder, path), error) from None
    return Written(size)


def _write(folder: str, path: str, data: bytes) -> int:
    write_text_file(folder, path, data)
    return len(data)
