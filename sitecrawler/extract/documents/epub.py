"""The text of an EPUB book, whose chapters are read as a site's pages are."""

from collections.abc import Iterator

from w3lib.encoding import html_to_unicode

from sitecrawler.extract.documents.archives import Archive, resolve
from sitecrawler.extract.documents.limits import NoTextError
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, read_page

_ENCRYPTION = "META-INF/encryption.xml"


def read_epub(path: str) -> Iterator[str]:
    """Yield the title, then the text of each chapter in reading order."""
    with Archive(path) as archive:
        name = archive.xml("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
        package = archive.xml(name)
        yield package.findtext(".//{*}title", "")
        items = {item.get("id"): item for item in package.iter("{*}item")}
        spine = [items.get(entry.get("idref")) for entry in package.iter("{*}itemref")]
        chapters = [
            resolve(name, item.get("href")) for item in spine if item is not None and "html" in item.get("media-type")
        ]
        if not _encrypted_parts(archive).isdisjoint(chapters):
            raise NoTextError("encrypted: it is protected against copying")
        for chapter in chapters:
            body = archive.part(chapter)
            encoding = html_to_unicode(None, body)[0]
            yield read_page(Source("http://book.invalid/", body, encoding, "application/xhtml+xml"), Extraction()).text


def _encrypted_parts(archive: Archive) -> set[str]:
    """Many books that are free to read list their fonts here."""
    if _ENCRYPTION not in archive.NameToInfo:
        return set()
    return {resolve("", part.get("URI", "")) for part in archive.xml(_ENCRYPTION).iter("{*}CipherReference")}
