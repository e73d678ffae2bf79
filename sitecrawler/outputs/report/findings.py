"""Reading a job once, into the temporary tables that all of the report is drawn from. So its numbers agree."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from sitecrawler.extract.audit import audit_page
from sitecrawler.extract.references import ASSET_KINDS, Reference
from sitecrawler.job.progress import Progress
from sitecrawler.job.reader import JobReader
from sitecrawler.outputs.parsing import parse_pages
from sitecrawler.outputs.report.texts import Texts
from sitecrawler.outputs.urlindex import UrlIndex
from sitecrawler.policy.fetcherrors import ErrorCode
from sitecrawler.policy.kinds import Kind
from sitecrawler.policy.scope import Skip
from sitecrawler.policy.urls import path_of, readable, site_of, url_key

_TABLES = f"""
CREATE TABLE pages (key INTEGER PRIMARY KEY, description, is_distinct, was_read, bundle);
CREATE TABLE broken (url, status, problem, text, kind, source, times, failed_key);
CREATE TABLE assets (link_key INTEGER PRIMARY KEY, url, kind, source);
CREATE VIEW unchecked AS
    SELECT url, 'outside link' AS kind, referrer AS source, 'external' AS argument FROM urls
    WHERE outcome = 'skipped' AND reason = '{Skip.OFFSITE}' AND kind NOT IN ({Kind.SITEMAP}, {Kind.CHECK})
    UNION ALL SELECT url, 'file', referrer, 'files' FROM urls WHERE outcome = 'file' AND status IS NULL
    UNION ALL SELECT url, kind, source, 'assets' FROM assets;
CREATE VIEW refused AS
    SELECT * FROM urls WHERE error_code = '{ErrorCode.REFUSED}'
        OR (outcome = 'skipped' AND kind = {Kind.CHECK} AND reason != '{Skip.FILTERED}');
"""
# A seed, an entry of a sitemap or a request that the spider made can fail without any link to it.
_ADD_UNLINKED_FAILURES = """
INSERT INTO broken
SELECT url, status, reason, NULL, CASE WHEN depth IS NULL THEN 'sitemap' END, referrer, 1, key FROM urls
WHERE outcome = 'failed' AND key NOT IN (SELECT failed_key FROM broken)
"""


class Findings:
    """The table `urls` is that of `UrlIndex`. Queries may use the functions `section(url)` and `hops(url)`."""

    def __init__(self, scratch: sqlite3.Connection, job: JobReader, progress: Progress) -> None:
        self._scratch = scratch
        self.index = UrlIndex(scratch, job.audit)
        self.texts = Texts(scratch)
        scratch.executescript(_TABLES)
        self._read_pages(job, progress)
        scratch.execute(_ADD_UNLINKED_FAILURES)
        scratch.create_function("section", 1, partial(section_of, root=self._common_folder()), deterministic=True)
        scratch.create_function("hops", 1, lambda url: len(self.index.route(url).hops))

    def rows(self, query: str) -> Iterator[Any]:
        return self._scratch.execute(query)

    def count(self, query: str) -> int:
        total: int = self._scratch.execute(f"SELECT count(*) FROM ({query})").fetchone()[0]
        return total

    def _read_pages(self, job: JobReader, progress: Progress) -> None:
        total = self.count("SELECT 1 FROM urls WHERE outcome = 'saved'")
        for done, (page, audit) in enumerate(parse_pages(job.pages(), audit_page)):
            progress("Reading the pages", done, total)
            bundle = None if self.texts.is_full else self.texts.add(page.url, page.text or "")
            is_distinct = bool(audit and audit.is_canonical_html and not page.duplicate_of)
            row = (page.key, audit and audit.description, is_distinct, audit is not None, bundle)
            self._scratch.execute("INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?, ?)", row)
            for reference, times in Counter(audit.references if audit else ()).items():
                self._note(reference, page.url, times)

    def _note(self, reference: Reference, source: str, times: int) -> None:
        target, text, _, kind = reference
        route = self.index.route(target)
        if route.last and route.is_broken:
            problem = f"{route.last.reason}, after a redirect to {route.hops[-1]}" if route.hops else route.last.reason
            row = (target, route.last.status, problem, text or None, kind, source, times, route.last.key)
            self._scratch.execute("INSERT INTO broken VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        elif route.first is None and kind in ASSET_KINDS:
            self._scratch.execute(
                "INSERT OR IGNORE INTO assets VALUES (?, ?, ?, ?)", (url_key(target), target, kind, source)
            )

    def _common_folder(self) -> str:
        """Return the site and the folder that all saved pages are in, or nothing if they are on several sites."""
        common = None
        for (url,) in self.rows("SELECT url FROM urls WHERE outcome = 'saved'"):
            place = site_of(url) + path_of(url)
            if common is None:
                common = place[: place.rfind("/") + 1]
            while not place.startswith(common):
                common = common[: common.rfind("/", 0, -1) + 1]
        return common or ""


def section_of(url: str, root: str) -> str:
    """Return the URL's first folder below `root`. A URL on another site than `root` has that site as its section."""
    site, path = site_of(url), path_of(url)
    root_site, slash, root_path = root.partition("/")
    if root and site != root_site:
        return site
    start = len(slash + root_path) if root and path.startswith(slash + root_path) else 1
    folder = readable(path[: max(path.find("/", start) + 1, start)])
    return folder if root else site + folder
