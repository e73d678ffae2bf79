"""A sitemap (sitemaps.org, version 0.9) of the saved pages that a search engine should index."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from itertools import groupby
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote
from xml.sax.saxutils import escape

from sitecrawler.errors import UserError
from sitecrawler.extract.audit import is_canonical
from sitecrawler.extract.metadata import read_metadata
from sitecrawler.job.database import chunks
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.scratch import scratch_database
from sitecrawler.outputs.files import replacing
from sitecrawler.outputs.parsing import parse_pages
from sitecrawler.policy.responses import Outcome
from sitecrawler.policy.urls import normalise, origin_of
from sitecrawler.reporter import Reporter

# The protocol's limits, the second less room for the root element.
MOST_URLS = 50_000
MOST_BYTES = 50 * 2**20 - 1000
_LONGEST_URL = 2047
_SEARCH_ENGINES = ("", "googlebot", "bingbot")


def write_sitemap(job: JobReader, file: BinaryIO, path: Path | None, reporter: Reporter) -> None:
    """Write the sitemap into `file`. One that is too large goes into parts beside `path`, and `file` is their index."""
    counts = job.counts()
    with scratch_database() as scratch:
        scratch.execute("CREATE TABLE pages (url PRIMARY KEY, modified, original, rank)")
        scratch.executemany("INSERT OR IGNORE INTO pages VALUES (?, ?, ?, ?)", _candidates(job, reporter))
        listed = parts = 0
        for part, _ in _entries(scratch):
            listed, parts = listed + 1, part
        if parts <= 1:
            _write(file, "urlset", (entry for _, entry in _entries(scratch)))
        else:
            _write_parts(scratch, file, path, reporter)
    if left_out := counts[Outcome.SAVED] - listed:
        reporter.note(
            f"The sitemap lists {listed:,} of the {listed + left_out:,} saved pages."
            " It leaves out duplicates, and pages with noindex or another canonical URL."
        )
    if counts["pending"]:
        reporter.note("The crawl has not finished, so the sitemap may lack pages.")


def forbids_indexing(rules: Iterable[str]) -> bool:
    """Whether the values of `X-Robots-Tag` headers or robots meta tags keep the page out of search engines."""
    for rule in ",".join(rules).lower().split(","):
        robot, _, words = rule.rpartition(":")
        if robot.strip() in _SEARCH_ENGINES and not {"noindex", "none"}.isdisjoint(words.replace(";", " ").split()):
            return True
    return False


def _candidates(job: JobReader, reporter: Reporter) -> Iterator[tuple[str, str | None, str, int]]:
    """Yield each page that may be listed, with the first page that has its text and its rank among such pages."""
    total, done = job.counts()[Outcome.SAVED], 0
    for some in chunks(parse_pages(job.pages(text=False), read_metadata), 50):
        reporter.progress("Writing the sitemap", done := done + len(some), total)
        exchanges = job.audit.exchanges([page.key for page, _ in some])
        for page, metadata in some:
            method, headers = exchanges.get(page.key, ("GET", ""))
            canonical, robots = ((metadata or {}).get(name) or "" for name in ("canonical", "robots"))
            rules = [*_values(headers, "x-robots-tag"), robots]
            if method != "GET" or forbids_indexing(rules) or not is_canonical(page.url, canonical):
                continue
            # A session ID or a tracking parameter must not be published.
            url = min(page.url, normalise(page.url), key=len)
            if "#" not in url and len(url) <= _LONGEST_URL:
                rank = 2 * (not canonical) + (page.duplicate_of is not None)
                yield url, _last_modified(headers), page.duplicate_of or page.url, rank


def _values(headers: str, name: str) -> list[str]:
    lines = (line.partition(":") for line in headers.split("\n"))
    return [value.strip() for found, _, value in lines if found.lower() == name]


def _last_modified(headers: str) -> str | None:
    """A server that makes each page on request gives the time of the request, which says nothing."""
    for value in _values(headers, "last-modified"):
        if value not in _values(headers, "date"):
            with suppress(ValueError, OverflowError):
                moment = parsedate_to_datetime(value)
                return moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()
    return None


def _entries(scratch: sqlite3.Connection) -> Iterator[tuple[int, bytes]]:
    """Yield one `<url>` element for each distinct text, with the number of the part that has room for it."""
    part, count, size = 1, 0, 0
    for url, modified, _ in scratch.execute(
        "SELECT url, modified, min(rank) FROM pages GROUP BY original ORDER BY url"
    ):
        lastmod = f"<lastmod>{modified}</lastmod>" if modified else ""
        entry = f"<url><loc>{escape(url)}</loc>{lastmod}</url>\n".encode()
        if count == MOST_URLS or size + len(entry) > MOST_BYTES:
            part, count, size = part + 1, 0, 0
        count, size = count + 1, size + len(entry)
        yield part, entry


def _write_parts(scratch: sqlite3.Connection, index: BinaryIO, path: Path | None, reporter: Reporter) -> None:
    if path is None:
        raise UserError(
            "This sitemap is too large for one file.", fix="Write it to a local folder: -O sitemap.xml:sitemap"
        )
    root = origin_of(scratch.execute("SELECT url FROM pages LIMIT 1").fetchone()[0]) + "/"
    names = []
    for number, entries in groupby(_entries(scratch), key=lambda entry: entry[0]):
        names.append(f"{path.stem}-part{number}.xml")
        with replacing(path.with_name(names[-1]), reporter.notes) as file:
            _write(file, "urlset", (entry for _, entry in entries))
    locations = (f"<sitemap><loc>{escape(root + quote(name))}</loc></sitemap>\n".encode() for name in names)
    _write(index, "sitemapindex", locations)
    reporter.note(f"{path.name} is the index of {names[0]} to {names[-1]}. Put them all in {root}")


def _write(file: BinaryIO, root: str, entries: Iterable[bytes]) -> None:
    file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
    file.write(f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'.encode())
    file.writelines(entries)
    file.write(f"</{root}>\n".encode())
