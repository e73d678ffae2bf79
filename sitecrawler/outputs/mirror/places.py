"""What each address in a copied page or style sheet becomes."""

import base64
import posixpath
import sqlite3
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from sitecrawler.extract.assets import Asset, Parts, ReferenceKind
from sitecrawler.extract.links import absolute, link_resolver
from sitecrawler.outputs.pagefiles import read_text_file
from sitecrawler.urls.actions import is_signed_or_leaves
from sitecrawler.urls.parts import site_of, url_key

INDEX_FILE = "mirror.sqlite"
NOWHERE = "javascript:void(0)"

_LARGEST_DATA_URL = 300_000


class Place(NamedTuple):
    """Where a URL leads in the mirror, after any redirects. The paths are relative to the job folder."""

    path: str | None  # None if the URL has no copy, and is a link that may change the site
    download: str | None = None  # the file that the copy is made from
    content_type: str | None = None
    size: int | None = None
    has_routes: bool = False  # some of its fragments are saved as pages


LookUp = Callable[[str], tuple[int, Place | None]]  # gives a URL's key and its place


@cache
def places_of(folder: str) -> LookUp:
    """Open the index that `MirrorIndex` keeps. A reader process serves one update, so its answers can be cached."""
    index = sqlite3.connect(f"{folder}/{INDEX_FILE}", timeout=600)
    query = f"SELECT {', '.join(Place._fields)} FROM places WHERE key = ?"

    @lru_cache(maxsize=10_000)
    def look_up(url: str) -> tuple[int, Place | None]:
        rows = index.execute(query, (key := url_key(url),)).fetchall()
        return key, Place(*rows[0]) if rows else None

    return look_up


class Addresses:
    """Translates the addresses of one document, whose copy is at `path`, and notes which URLs that depended on."""

    def __init__(self, folder: str, path: str, look_up: LookUp, base: str, encoding: str) -> None:
        self.used: set[int] = set()  # the copy is out of date when one of these gets another place
        self.lacking: set[int] = set()  # the assets that have no copy
        self.site = "../" * (path.count("/") - 2) or "./"  # the way up to its host's folder
        self._folder, self._directory = folder, posixpath.dirname(path)
        self._look_up = look_up
        self._base, self._encoding = base, encoding
        self._resolve = link_resolver(base, encoding)
        self._places: dict[str, Place | None] = {}

    def copy_of(self, href: str) -> str | None:
        """Return the relative address of the copy that `href` leads to, if there is one."""
        page, mark, fragment = href.strip().partition("#")
        place = self._place_of(page)
        is_route = fragment[:1] in ("/", "!") and "#" in (self._resolve(href) or "")
        if is_route or (fragment and place and place.has_routes):  # a route is a page of its own
            route = self._find(self.live(href)) if self._resolve(page) else None
            if is_route or (route and route.path):
                place, mark, fragment = route, "", ""
        return _relative(place.path, self._directory) + mark + fragment if place and place.path else None

    def link(self, href: str) -> str:
        """Return where a link is to lead: to a copy, or else to the live site, unless it would act there."""
        if href.lstrip()[:1] in ("#", ""):
            may_be_route = href[1:2] in ("/", "!") or ((page := self._place_of("")) and page.has_routes)
            copy = self.copy_of(href) if may_be_route and href.strip("# ") else None
            return copy if copy and "#" not in copy else href
        if copy := self.copy_of(href):
            return copy
        if (url := self._resolve(href)) is None:
            return href
        if site_of(url) == site_of(self._base) and (self._place_of(href) or is_signed_or_leaves(url)):
            return NOWHERE
        return self.live(href)

    def fill(self, parts: Parts) -> str:
        return "".join(part if isinstance(part, str) else self._asset(part) for part in parts)

    def content_of(self, href: str, largest: int) -> bytes | None:
        """Return the bytes of a downloaded file."""
        place = self._place_of(href)
        if place and place.download and (place.size or 0) <= largest:
            return read_text_file(self._folder, place.download)
        return None

    def _asset(self, asset: Asset) -> str:
        address, kind, statement = asset
        if (url := self._resolve(address)) is None:
            return address if kind is ReferenceKind.FRAME else "about:invalid"
        key, place = self._look_up(url)
        is_page_for_picture = kind is ReferenceKind.IMAGE and place and not place.download
        if not (copy := self.copy_of(address)) or is_page_for_picture:
            self.lacking.update([] if kind is ReferenceKind.FRAME else [key])
            return self.live(address).replace("\\", "%5C")
        # A browser loads no mask from a `file:` URL. And it resolves a variable's URL where the variable is used.
        must_embed = "mask" in statement or statement.startswith("--")
        if place and must_embed and (data := self.content_of(address, _LARGEST_DATA_URL)):
            fragment = "".join(copy.partition("#")[1:])
            copy = data_url(place.content_type or "", data) + fragment
        if kind is ReferenceKind.SCRIPT and "?" in url:  # a script may read its options from its own address
            return f"{copy.partition('#')[0]}?{url.partition('?')[2]}"
        return copy.replace('"', "%22").replace("\\", "%5C")

    def _place_of(self, href: str) -> Place | None:
        if href not in self._places:  # most links of a large page differ only in their fragment
            url = self._resolve(href)
            self._places[href] = self._find(url) if url else None
        return self._places[href]

    def _find(self, url: str) -> Place | None:
        key, place = self._look_up(url)
        self.used.add(key)
        return place

    def live(self, href: str) -> str:
        return absolute(href, self._base, self._encoding)


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


@lru_cache(maxsize=10_000)
def _relative(path: str, directory: str) -> str:
    """The names have nothing that a URL must escape. Both paths are made absolute, or the system would do that."""
    return posixpath.relpath(f"/{path}", f"/{directory}")
