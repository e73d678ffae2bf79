"""A ZIP archive of XML parts, which is what Office files and EPUB books are."""

import posixpath
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile

from lxml import etree

from sitecrawler.extract.documents.limits import MOST_TAGS, MOST_UNPACKED_BYTES, NoTextError

Element = Any  # lxml has no type hints

# Office keeps an encrypted file in the container of its old formats, whatever its extension.
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


class Archive(ZipFile):
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            if file.read(len(_OLD_CONTAINER)) == _OLD_CONTAINER:
                raise NoTextError("encrypted, or in the format of Office 2003 under a newer extension")
        super().__init__(path)
        self._unpacked = self._tags = 0

    def part(self, name: str) -> bytes:
        """Return a part's content, unless with those before it the file is too large to parse."""
        size = self.getinfo(name).file_size
        self._unpacked += size
        if self._unpacked > MOST_UNPACKED_BYTES:
            raise NoTextError(f"too large: its text unpacks to more than {MOST_UNPACKED_BYTES // 10**6} MB")
        with self.open(name) as file:
            content = file.read(size)  # no more is unpacked than the size that was stated
        self._tags += content.count(b"<") - content.count(b"</") + content.count(b"=")
        if self._tags > MOST_TAGS:
            raise NoTextError(f"too large: more than {MOST_TAGS:,} tags and attributes")
        return content

    def xml(self, name: str) -> Element:
        return etree.fromstring(self.part(name), etree.XMLParser(resolve_entities=False, remove_comments=True))

    def related(self, name: str, kind: str) -> dict[str, str]:
        """Return the Office parts of one kind that a part refers to, by their IDs. The whole file's name is ""."""
        folder, base = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{base}.rels")
        if listing not in self.NameToInfo:
            return {}
        return {
            link.get("Id"): resolve(name, link.get("Target"))
            for link in self.xml(listing).iter("{*}Relationship")
            if link.get("Type", "").endswith(f"/{kind}") and link.get("TargetMode") != "External"
        }

    def office_title(self) -> str:
        names = [name for name in self.related("", "core-properties").values() if name in self.NameToInfo]
        return self.xml(names[0]).findtext("{*}title", "") if names else ""


def resolve(name: str, reference: str) -> str:
    """Return the name of the part that a reference in the part `name` points to."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(name), unquote(reference))).lstrip("/")
