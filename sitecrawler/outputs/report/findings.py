"""Reading a job once, into the temporary tables that all of the report is drawn from. So its numbers agree."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from sitecrawler.columns import file_columns
from sitecrawler.extract.audit import audit_page
from sitecrawler.extract.references import ASSET_KINDS, Reference
from sitecrawler.job.progress import Progress
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.pages import StoredPage
from sitecrawler.outputs.parsing import parse_pages
from sitecrawler.outputs.report.referrers import Referrers
from sitecrawler.outputs.report.texts import Texts
from sitecrawler.outputs.urlindex import Route, UrlIndex
from sitecrawler.urls.fetcherrors import ErrorCode
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.parts import path_of, readable, resolve, site_of, url_key
from sitecrawler.urls.scope import Skip

_TABLES = f"""
CREATE TABLE pages (key INTEGER PRIMARY KEY, description, is_distinct, was_read, bundle);
CREATE TABLE broken (url, status, problem, text, kind, source, times, key, failed_key);
CREATE TABLE redirected (key, source, text, kind);
CREATE TABLE assets (link_key INTEGER PRIMARY KEY, url, kind, source);
CREATE VIEW linked AS SELECT * FROM urls JOIN referrers USING (key);
CREATE VIEW unchecked AS
    SELECT url, 'outside link' AS kind, source, 'external' AS argument FROM linked
    WHERE outcome = 'skipped' AND reason = '{Skip.OFFSITE}' AND kind NOT IN ({Kind.SITEMAP}, {Kind.CHECK})
    UNION ALL SELECT url, 'file', source, 'files' FROM linked WHERE outcome = 'file' AND status IS NULL
    UNION ALL SELECT url, kind, source, 'assets' FROM assets;
CREATE VIEW refused AS
    SELECT * FROM linked WHERE error_code = '{ErrorCode.REFUSED}'
        OR (outcome = 'skipped' AND kind = {Kind.CHECK} AND reason != '{Skip.FILTERED}');
CREATE VIEW unreadable AS
    SELECT url, status, reason, source FROM linked WHERE is_unreadable
    UNION ALL SELECT url, status, 'too complex to read again', source
    FROM pages CROSS JOIN urls USING (key) LEFT JOIN referrers USING (key) WHERE NOT was_read;
"""
# A seed, an entry of a sitemap or a request that the spider made can fail or redirect without any link to it.
_WITHOUT_LINKS = """
(outcome = 'failed' OR redirect_to IS NOT NULL)
AND EXISTS (SELECT 1 FROM referrers WHERE referrers.key = urls.key AND origin IS NOT 'redirect')
AND key NOT IN (SELECT key FROM broken UNION SELECT key FROM redirected)
"""


class Findings:
    """Queries may use `urls` of `UrlIndex`, `referrers` of `Referrers`, and the functions `section` and `hops`."""

    def __init__(self, scratch: sqlite3.Connection, job: JobReader, progress: Progress) -> None:
        self._scratch = scratch
        self.index = UrlIndex(scratch, job)
        self.texts = Texts(scratch)
        scratch.executescript(_TABLES)
        referrers = Referrers(scratch)
        self._read_pages(job, referrers, progress)
        referrers.finish(job.audit.other_links())
        scratch.execute("CREATE INDEX redirected_key ON redirected (key)")
        for url, route in self.index.routes(_WITHOUT_LINKS):
            source, origin = next(self.rows("SELECT source, origin FROM referrers WHERE key = ?", url.key))
            self._note_link(url.url, route, source, None, origin, 1)
        scratch.create_function("section", 1, partial(section_of, root=self._common_folder()), deterministic=True)
        scratch.create_function("hops", 1, lambda url: len(self.index.route(url).hops))

    def rows(self, query: str, *values: object) -> Iterator[Any]:
        return self._scratch.execute(query, values)

    def count(self, query: str) -> int:
        total: int = self._scratch.execute(f"SELECT count(*) FROM ({query})").fetchone()[0]
        return total

    def _read_pages(self, job: JobReader, referrers: Referrers, progress: Progress) -> None:
        total = self.count("SELECT 1 FROM urls WHERE outcome = 'saved'")
        download_fields = file_columns(job.arguments()).values()
        for done, (page, audit) in enumerate(parse_pages(job.pages(), audit_page)):
            progress("Reading the pages", done, total)
            bundle = None if self.texts.is_full else self.texts.add(page.url, page.text or "")
            is_distinct = bool(audit and audit.is_canonical_html and not page.duplicate_of)
            row = (page.key, audit and audit.description, is_distinct, audit is not None, bundle)
            self._scratch.execute("INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?, ?)", row)
            keys = self._note_references(audit.references if audit else [], page.url)
            keys.update(page.link_keys, map(url_key, _urls_in_fields(page, download_fields)))
            referrers.add_page(page.key, page.url, keys)

    def _note_references(self, references: list[Reference], source: str) -> set[int]:
        """Returns the keys of the targets that the job has."""
        keys = set()
        for (target, text, _, kind), times in Counter(references).items():
            first, hops, _ = route = self.index.route(target)
            if first:
                keys.add(first.key)
                if hops or first.outcome == "failed":
                    self._note_link(target, route, source, text or None, kind, times)
            elif kind in ASSET_KINDS:
                self._scratch.execute(
                    "INSERT OR IGNORE INTO assets VALUES (?, ?, ?, ?)", (url_key(target), target, kind, source)
                )
        return keys

    def _note_link(
        self, target: str, route: Route, source: str | None, text: str | None, kind: str | None, times: int
    ) -> None:
        first, hops, last = route
        if first and hops:
            self._scratch.execute("INSERT INTO redirected VALUES (?, ?, ?, ?)", (first.key, source, text, kind))
        if first and last and route.is_broken:
            problem = f"{last.reason}, after a redirect to {hops[-1]}" if hops else last.reason
            row = (target, last.status, problem, text, kind, source, times, first.key, last.key)
            self._scratch.execute("INSERT INTO broken VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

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


def _urls_in_fields(page: StoredPage, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        matches = page.fields.get(name)
        for match in matches if isinstance(matches, list) else [matches]:
            if match and (url := resolve(match, page.url)):
                yield url


def section_of(url: str, root: str) -> str:
    """Return the URL's first folder below `root`. A URL on another site than `root` has that site as its section."""
    site, path = site_of(url), path_of(url)
    root_site, slash, root_path = root.partition("/")
    if root and site != root_site:
        return site
    start = len(slash + root_path) if root and path.startswith(slash + root_path) else 1
    folder = readable(path[: max(path.find("/", start) + 1, start)])
    return folder if root else site + folder
