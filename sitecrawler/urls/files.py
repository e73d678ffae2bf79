"""Telling a file from a page by its name or type, and which files `files=` asks to download."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from mimetypes import MimeTypes
from urllib.parse import parse_qsl, urlsplit

from sitecrawler.errors import ArgumentError
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import LISTED, Distance, Kind
from sitecrawler.urls.parts import path_of
from sitecrawler.urls.responses import is_page_type, looks_like_log_in

SHEET_TYPE = "text/css"

# Python's own table is the same on every machine, unlike the system's, but it lacks these.
_MORE_TYPES = {
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/vnd.oasis.opendocument.presentation": ".odp",
    "application/epub+zip": ".epub",
    "application/x-pdf": ".pdf",
    "application/x-zip-compressed": ".zip",
    "application/gzip": ".gz",
    "image/webp": ".webp",
}
_SAYS_NOTHING = ("application/octet-stream", "application/force-download", "application/x-download", "")
_DATA = frozenset({"csv", "tsv", "rtf", "docm", "xlsm", "pptm", "ppsx"})  # if in scope, requested like pages
_OFTEN_WRONG = frozenset({"zip", "doc", "xls", "ppt", "pdf"})  # scripts give these types to any document
_SIGNATURE = re.compile(r"(?:^|[-_])(?:sig|sign|signature|expires)$", re.I)
_DOWNLOAD_LINK = re.compile(r"download|attachment", re.I)
_FILE_EXTENSIONS = frozenset(
    "7z aac apk avi avif bmp bz2 deb dmg doc docx eot epub exe flac flv gif gz ico iso jar jpeg jpg m4a m4v mkv mov "
    "mp3 mp4 mpeg mpg msi odp ods odt ogg otf pdf png ppt pptx psd rar rpm svg swf tar tgz tif tiff ttf wav webm "
    "webp whl wma wmv woff woff2 xls xlsx xz zip zst".split()
)
# Wikis and code hosts give a file's description page the file's name.
_PAGE_ABOUT_A_FILE = re.compile(r"/[^/]+(?::|%3A)[^/]+$|/blob/", re.I)


@dataclass(frozen=True)
class WantedFiles:
    extensions: frozenset[str] = frozenset()  # without their dots; or "all"

    def __bool__(self) -> bool:
        return bool(self.extensions)

    def includes(self, url: str, media_type: str = "", sent_name: str = "", formats: Collection[str] = ()) -> bool:
        """Whether a file is wanted, by its URL, its Content-Type or the name in its Content-Disposition.

        `formats` are the extensions that its content allows. They count if none of those three is right.
        """
        if not self.extensions or "all" in self.extensions:
            return bool(self.extensions)
        named = {extension_of(path_of(url)), extension_of(sent_name), *extensions_of_type(media_type)} - {""}
        return not self.extensions.isdisjoint(named.union(formats) if named.isdisjoint(formats) else named)

    def is_named_by(self, url: str) -> bool:
        """Whether the URL alone shows a wanted file. A wiki's page about a file has the file's name, and is none."""
        if not self.includes(url):
            return False
        extension = extension_of(path_of(url))
        # Any extension that `files` spells out counts as `.pdf` does.
        is_known = extension in _DATA or extension in self.extensions
        return names_a_file(url.lower().replace(f".{extension}", ".pdf") if is_known else url)

    def may_be_at(self, url: str, distance: Distance, hints: int) -> bool:
        """Whether to request a link as a file, although the crawl would not follow it. Sitemap entries never are."""
        if not self:
            return False
        if hints & Hint.FILE:
            return self.is_named_by(url) or not is_file_name(path_of(url))
        return distance != LISTED and self.is_named_by(url)

    def may_include(self, url: str, media_type: str) -> bool:
        """Whether a file may be wanted, when its Content-Disposition and its content are not known."""
        extensions = extensions_of_type(media_type)
        is_vague = not extensions or is_page_type(media_type) or extensions[0] in _OFTEN_WRONG
        return self.includes(url, media_type) or (bool(self) and is_vague)

    def describe(self) -> list[str]:
        return sorted(self.extensions)


def parse_wanted_files(value: str) -> WantedFiles:
    names = {name.lstrip("*.") for name in re.split(r"[\s,;]+", value.lower()) if name}
    for name in names:
        if not re.fullmatch(r"[a-z0-9]{1,10}", name):
            raise ArgumentError(f"files cannot have {name!r}.", fix="Give extensions, such as pdf,docx, or all.")
    return WantedFiles(frozenset(names | ({"jpg", "jpeg"} if names & {"jpg", "jpeg"} else set())))


def extension_of(name: str) -> str:
    match = re.search(r"\.([a-z0-9]{1,10})$", name.lower())
    return match[1] if match else ""


def extensions_of_type(media_type: str) -> list[str]:
    """The usual one first."""
    return [] if media_type in _SAYS_NOTHING else [each[1:] for each in _types().guess_all_extensions(media_type)]


def names_a_file(url: str) -> bool:
    """Whether the extension alone says that this is no page."""
    path = path_of(url)
    return path.rpartition(".")[2].lower() in _FILE_EXTENSIONS and not _PAGE_ABOUT_A_FILE.search(path)


def is_file_name(text: str) -> bool:
    """Whether a name ends as a file's does, and not as a page's or a host's."""
    extension = extension_of(text.strip()) if "." in text else ""
    return extension in _DATA or extension in _FILE_EXTENSIONS


def is_static_file(url: str) -> bool:
    """Whether the path names a file that a server sends as it is. `/icons/delete.png` deletes nothing."""
    return names_a_file(url) or extension_of(path_of(url)) in ("css", "js", "mjs")


def redirect_hints(url: str, target: str, kind: Kind, hints: int) -> int:
    """Return `Hint.FILE` if a redirect looks like a download's, or else 0. `kind` and `hints` are the link's.

    Storage hosts use signed URLs or put the file's name in the query, and download links often say so in their path.
    """
    if kind in (Kind.DOWNLOAD, Kind.ASSET):
        return hints & Hint.FILE.value
    parameters = [pair for each in (url, target) for pair in parse_qsl(urlsplit(each).query)]
    is_signed = any(_SIGNATURE.search(name) for name, _ in parse_qsl(urlsplit(target).query))
    is_named = is_file_name(path_of(target)) or any(is_file_name(value.rstrip('"')) for _, value in parameters)
    is_download = hints & Hint.FILE or is_signed or is_named or _DOWNLOAD_LINK.search(path_of(url))
    return Hint.FILE.value if is_download and not looks_like_log_in(target) else 0


@cache
def _types() -> MimeTypes:
    types = MimeTypes()
    for media_type, extension in _MORE_TYPES.items():
        types.add_type(media_type, extension)
    return types
