"""A sitemap (sitemaps.org, version 0.9) of the saved pages that a search engine should index."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote
from xml.sax.saxutils import escape

from sitecrawler.errors import UserError
from sitecrawler.extract.metadata import is_canonical, read_metadata
from sitecrawler.job.database import chunks, scratch_database
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.files import replacing
from sitecrawler.outputs.parsing import parse_pages
from sitecrawler.outputs.plurals import counted
from sitecrawler.reporter import Reporter
from sitecrawler.urls.parts import normalise, origin_of, site_of, target_of
from sitecrawler.urls.responses import Outcome
from sitecrawler.urls.robots import forbids_indexing

# The protocol's limits for one file, with 1000 bytes spared for the root element.
MOST_URLS = 50_000
MOST_BYTES = 50 * 2**20 - 1000
_LONGEST_URL = 2047
# What RFC 3986 does not allow in a path or a query, though browsers send it as it is.
_NOT_IN_A_URI = re.compile(r"[^\w\-.~:/?@!$&'()*+,;=%]|%(?![0-9a-fA-F]{2})", re.ASCII)


def write_sitemap(job: JobReader, file: BinaryIO, path: Path | None, reporter: Reporter) -> None:
    """Write the sitemap of the crawl's first site into `file`.

    The protocol allows a sitemap one scheme and one host, so each other origin gets a file beside `path`.
    """
    counts = job.counts()
    with scratch_database() as scratch:
        scratch.execute("CREATE TABLE pages (url PRIMARY KEY, origin, modified, original, rank)")
        scratch.executemany("INSERT OR IGNORE INTO pages VALUES (?, ?, ?, ?, ?)", _candidates(job, reporter))
        scratch.execute("CREATE TABLE listed AS SELECT url, origin, modified, min(rank) FROM pages GROUP BY original")
        scratch.execute("CREATE INDEX by_origin ON listed (origin, url)")
        sizes = Counter(dict(scratch.execute("SELECT origin, count(*) FROM listed GROUP BY origin")))
        first, *others = _first_site_first(job, sizes) or [""]
        _write_origin(scratch, first, file, path, reporter)
        _write_other_origins(scratch, others, path, reporter)
    if sizes.total() < counts[Outcome.SAVED]:
        reporter.note(
            f"The sitemap lists {sizes.total():,} of the {counted(counts[Outcome.SAVED], 'saved page')}."
            " It leaves out duplicates, and pages with noindex or another canonical URL."
        )
    if counts["pending"]:
        reporter.note("The crawl has not finished, so the sitemap may lack pages.")


def _first_site_first(job: JobReader, sizes: Counter[str]) -> list[str]:
    """Order the origins: those of the first seed's site, with or without `www.` and https, and then by size."""
    seeds = job.seed_histories()
    site = site_of(seeds[0].url) if seeds else None
    return sorted(sizes, key=lambda origin: (site_of(origin) != site, -sizes[origin]))


def _write_other_origins(
    scratch: sqlite3.Connection, origins: list[str], path: Path | None, reporter: Reporter
) -> None:
    if not origins:
        return
    rule = "A sitemap holds the pages of one host and scheme"
    if path is None:
        reporter.note(f"{rule}. To get the others too, write it to a local folder: -O sitemap.xml:sitemap")
        return
    paths = {
        origin: path.with_name(f"{path.stem}-{re.sub(r'[^0-9a-z.-]+', '_', origin)[:150]}.xml") for origin in origins
    }
    for origin, own_path in paths.items():
        with replacing(own_path, reporter.notes) as file:
            _write_origin(scratch, origin, file, own_path, reporter)
    more = f", and {len(origins) - 1:,} more have such files" if origins[1:] else ""
    reporter.note(f"{rule}, so those of {origins[0]} are in {paths[origins[0]].name}{more}.")


def _write_origin(
    scratch: sqlite3.Connection, origin: str, file: BinaryIO, path: Path | None, reporter: Reporter
) -> None:
    """Write one origin's sitemap. If it is too large, it goes into parts beside `path`, and `file` is their index."""
    if all(part == 1 for part, _ in _entries(scratch, origin)):
        _write(file, "urlset", (entry for _, entry in _entries(scratch, origin)))
        return
    if path is None:
        raise UserError(
            "This sitemap is too large for one file.", fix="Write it to a local folder: -O sitemap.xml:sitemap"
        )
    root = origin + "/"
    names = []
    for number, entries in groupby(_entries(scratch, origin), key=lambda entry: entry[0]):
        names.append(f"{path.stem}-part{number}.xml")
        with replacing(path.with_name(names[-1]), reporter.notes) as part_file:
            _write(part_file, "urlset", (entry for _, entry in entries))
    locations = (f"<sitemap><loc>{escape(root + quote(name))}</loc></sitemap>\n".encode() for name in names)
    _write(file, "sitemapindex", locations)
    reporter.note(f"{path.name} is the index of {names[0]} to {names[-1]}. Put them all in {root}")


def _candidates(job: JobReader, reporter: Reporter) -> Iterator[tuple[str, str, str | None, str, int]]:
    """Yield the rows of the table `pages`. Duplicates share an `original`, and the one of lowest rank is listed."""
    total, done = job.counts()[Outcome.SAVED], 0
    for some in chunks(parse_pages(job.pages(text=False), partial(read_metadata, datelines=False)), 50):
        reporter.progress("Writing the sitemap", done := done + len(some), total)
        exchanges = job.audit.exchanges([page.key for page, _ in some])
        for page, metadata in some:
            method, headers = exchanges.get(page.key, ("GET", ""))
            canonical, robots = ((metadata or {}).get(name) or "" for name in ("canonical", "robots"))
            rules = [*_header_values(headers, "x-robots-tag"), robots]
            if method != "GET" or forbids_indexing(rules) or not is_canonical(page.url, canonical):
                continue
            # A session ID or a tracking parameter must not be published.
            url = min(page.url, normalise(page.url), key=len)
            origin = origin_of(url)
            uri = origin + _NOT_IN_A_URI.sub(lambda found: quote(found[0]), target_of(url))
            if "#" not in url and len(uri) <= _LONGEST_URL:
                rank = 2 * (not canonical) + (page.duplicate_of is not None)
                yield uri, origin, _last_modified(headers), page.duplicate_of or page.url, rank


def _header_values(headers: str, name: str) -> list[str]:
    lines = (line.partition(":") for line in headers.split("\n"))
    return [value.strip() for found, _, value in lines if found.lower() == name]


def _last_modified(headers: str) -> str | None:
    """Return `Last-Modified`, unless it equals `Date`: then the page was made on request, and it says nothing."""
    for value in _header_values(headers, "last-modified"):
        if value not in _header_values(headers, "date"):
            with suppress(ValueError, OverflowError):
                moment = parsedate_to_datetime(value)
                return moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()
    return None


def _entries(scratch: sqlite3.Connection, origin: str) -> Iterator[tuple[int, bytes]]:
    """Yield one `<url>` element for each distinct text, with the number of the part that has room for it."""
    part, count, size = 1, 0, 0
    for url, modified in scratch.execute("SELECT url, modified FROM listed WHERE origin = ? ORDER BY url", [origin]):
        lastmod = f"<lastmod>{modified}</lastmod>" if modified else ""
        entry = f"<url><loc>{escape(url)}</loc>{lastmod}</url>\n".encode()
        if count == MOST_URLS or size + len(entry) > MOST_BYTES:
            part, count, size = part + 1, 0, 0
        count, size = count + 1, size + len(entry)
        yield part, entry


def _write(file: BinaryIO, root: str, entries: Iterable[bytes]) -> None:
    file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
    file.write(f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'.encode())
    file.writelines(entries)
    file.write(f"</{root}>\n".encode())
