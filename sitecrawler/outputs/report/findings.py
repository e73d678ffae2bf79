"""Reading a job once into temporary tables. All of the report is drawn from those, so its numbers agree."""

import gzip
import json
import sqlite3
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from sitecrawler.columns import file_columns
from sitecrawler.extract.assets import ASSET_KINDS
from sitecrawler.extract.metadata import audit_page
from sitecrawler.extract.references import Reference
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.pages import StoredPage
from sitecrawler.outputs.links import LinkStore
from sitecrawler.outputs.parsing import parse_pages
from sitecrawler.outputs.urlindex import RedirectChain, UrlIndex
from sitecrawler.reporter import Reporter
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.parts import path_of, readable, resolve, site_of, url_key
from sitecrawler.urls.responses import ErrorCode
from sitecrawler.urls.scope import SkipReason

_TABLES = f"""
CREATE TABLE pages (key INTEGER PRIMARY KEY, description, is_distinct, was_read, bundle);
CREATE TABLE broken (url, status, problem, text, kind, source, times, key, failed_key);
CREATE TABLE redirected (key, source, text, kind);
CREATE TABLE missing_anchors (url, text, source);
CREATE TABLE assets (link_key INTEGER PRIMARY KEY, url, kind, source);
CREATE VIEW linked AS SELECT * FROM urls JOIN referrers USING (key);
CREATE VIEW unchecked AS
    SELECT url, 'outside link' AS kind, source, 'external' AS argument FROM linked
    WHERE outcome = 'skipped' AND reason = '{SkipReason.OFFSITE}'
        AND kind NOT IN ({Kind.SITEMAP}, {Kind.CHECK}, {Kind.ASSET})
    UNION ALL SELECT url, 'file', source, 'files' FROM linked WHERE outcome = 'file' AND status IS NULL
    UNION ALL SELECT url, kind, source, 'assets' FROM assets;
CREATE VIEW refused AS
    SELECT * FROM linked WHERE error_code = '{ErrorCode.REFUSED}'
        OR (outcome = 'skipped' AND kind IN ({Kind.CHECK}, {Kind.ASSET}) AND reason != '{SkipReason.FILTERED}');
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

# For a query that joins `referrers` on the left: what the column "Linked from" says.
LINKED_FROM = "CASE WHEN referrers.key IS NULL THEN 'no longer linked' ELSE coalesce(source, origin) END"

_MOST_WAITING = 20_000
_REFERRER_TABLES = """
CREATE TABLE referrers (key INTEGER PRIMARY KEY, inlinks, source_key, source, origin);
CREATE TABLE other_links (source_key, key);
CREATE INDEX other_links_source ON other_links (source_key);
CREATE INDEX urls_key ON urls (key);
"""
_ADD_LINKED = """
INSERT INTO referrers VALUES (?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE SET inlinks = inlinks + excluded.inlinks
"""
# `parent` is where the crawl found the URL. A sitemap has no row, and a log-in form that was skipped has no links.
_ADD_STARTS = """
INSERT OR IGNORE INTO referrers
SELECT url.key, 0, NULL, CASE WHEN parent.key IS NULL OR NOT url.is_listed THEN url.referrer END,
    CASE WHEN url.depth = 0 THEN 'seed' WHEN url.is_listed THEN 'sitemap' END
FROM (SELECT * FROM urls WHERE key NOT IN (SELECT key FROM referrers)) AS url
    LEFT JOIN urls AS parent ON parent.key = url.referrer_key
WHERE url.is_listed OR url.referrer_key IS NULL OR parent.outcome IN ('skipped', 'pending')
    OR (url.depth = 0 AND parent.depth IS NOT 0)
"""
_ADD_REACHED = """
WITH RECURSIVE reached AS (
    SELECT * FROM other_links WHERE source_key IN (SELECT key FROM referrers)
    UNION SELECT other_links.* FROM reached JOIN other_links ON other_links.source_key = reached.key
)
INSERT OR IGNORE INTO referrers
SELECT reached.key, 0, parent.key, parent.url, CASE WHEN parent.redirect_to IS NOT NULL THEN 'redirect' END
FROM reached CROSS JOIN urls AS parent ON parent.key = reached.source_key
"""

MOST_TEXT_BYTES = 12_000_000  # of all bundles; the texts past it are linked to as files
_BUNDLE_CHARACTERS = 300_000


class Referrers:
    """Fills the table `referrers`, which has a row for each URL that something still leads to.

    A job keeps every URL with the page where it was found, but after a refresh that page may have lost the link, or be
    gone. So the report goes by the pages as they are now stored.

    `source` is the first of the `inlinks` saved pages that refer to the URL. If none does, `origin` may say what
    leads to it: `seed`, `sitemap` or `redirect`.
    """

    def __init__(self, scratch: sqlite3.Connection) -> None:
        scratch.executescript(_REFERRER_TABLES)
        self._scratch = scratch
        self._counts: Counter[int] = Counter()
        self._sources: dict[int, tuple[int, str]] = {}

    def add_page(self, key: int, url: str, target_keys: set[int]) -> None:
        targets = target_keys - {key}
        self._counts.update(targets)
        self._sources |= dict.fromkeys(targets.difference(self._sources), (key, url))
        if len(self._sources) >= _MOST_WAITING:
            self._store()

    def finish(self, other_links: Iterable[tuple[int, int]]) -> None:
        """Call this after the last page. `other_links` are the pairs of `AuditReader.other_links`."""
        self._store()
        self._scratch.execute(_ADD_STARTS)
        self._scratch.executemany("INSERT INTO other_links VALUES (?, ?)", other_links)
        self._scratch.execute(_ADD_REACHED)

    def _store(self) -> None:
        rows = ((key, self._counts[key], *source) for key, source in self._sources.items())
        self._scratch.executemany(_ADD_LINKED, rows)
        self._counts.clear()
        self._sources.clear()


class TextBundles:
    """Packs the pages' texts into the report, so that they can be read wherever it is opened.

    A bundle is a JSON object from URL to text, in gzip and Base64. The browser unpacks one at a time.
    """

    def __init__(self, scratch: sqlite3.Connection) -> None:
        scratch.execute("CREATE TABLE bundles (data)")
        self._scratch = scratch
        self._waiting: dict[str, str] = {}
        self._characters = self._number = self._size = 0

    @property
    def is_full(self) -> bool:
        return self._size >= MOST_TEXT_BYTES

    def add(self, url: str, text: str) -> int:
        """Return the number of the bundle that holds the text."""
        number = self._number
        self._waiting[url] = text
        self._characters += len(text)
        if self._characters >= _BUNDLE_CHARACTERS:
            self._pack()
        return number

    def bundles(self) -> Iterator[str]:
        if self._waiting:
            self._pack()
        return (data for (data,) in self._scratch.execute("SELECT data FROM bundles ORDER BY rowid"))

    def _pack(self) -> None:
        data = b64encode(gzip.compress(json.dumps(self._waiting, ensure_ascii=False).encode(), 6, mtime=0)).decode()
        self._scratch.execute("INSERT INTO bundles VALUES (?)", (data,))
        self._waiting, self._characters = {}, 0
        self._number, self._size = self._number + 1, self._size + len(data)


class Findings:
    """Fills the temporary tables, and runs the report's queries on them.

    A query may also use `urls` of `UrlIndex`, `referrers` of `Referrers`, and the functions `section` and `hops`.
    """

    def __init__(self, scratch: sqlite3.Connection, job: JobReader, reporter: Reporter) -> None:
        self._scratch = scratch
        self.index = UrlIndex(scratch, job)
        self.texts = TextBundles(scratch)
        scratch.executescript(_TABLES)
        referrers = Referrers(scratch)
        self._read_pages(job, referrers, reporter)
        referrers.finish(job.audit.other_links())
        scratch.execute("CREATE INDEX redirected_key ON redirected (key)")
        for url, chain in self.index.chains(_WITHOUT_LINKS):
            source, origin = next(self.rows("SELECT source, origin FROM referrers WHERE key = ?", url.key))
            self._note_link(url.url, chain, source, None, origin, 1)
        self.pending = self.count("SELECT 1 FROM urls WHERE is_pending")
        self.unreadable = self.count("SELECT 1 FROM unreadable")
        scratch.create_function("section", 1, partial(_section_of, root=self._common_folder()), deterministic=True)
        scratch.create_function("hops", 1, lambda url: len(self.index.follow(url).hops))

    def rows(self, query: str, *values: object) -> Iterator[Any]:
        return self._scratch.execute(query, values)

    def count(self, query: str) -> int:
        total: int = self._scratch.execute(f"SELECT count(*) FROM ({query})").fetchone()[0]
        return total

    def _read_pages(self, job: JobReader, referrers: Referrers, reporter: Reporter) -> None:
        total = self.count("SELECT 1 FROM urls WHERE outcome = 'saved'")
        download_fields = file_columns(job.arguments()).values()
        links = LinkStore(self._scratch, job, self.index)
        for done, (page, audit) in enumerate(parse_pages(job.pages(), audit_page)):
            reporter.progress("Reading the pages", done, total)
            bundle = None if self.texts.is_full else self.texts.add(page.url, page.text or "")
            is_distinct = bool(audit and audit.is_canonical_html and not page.duplicate_of)
            row = (page.key, audit and audit.description, is_distinct, audit is not None, bundle)
            self._scratch.execute("INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?, ?)", row)
            keys = self._note_references(audit.links.references if audit else [], page.url)
            keys.update(page.link_keys, map(url_key, _urls_in_fields(page, download_fields)))
            referrers.add_page(page.key, page.url, keys)
            if audit:
                links.add_page(page.key, page.url, audit.links)
        for key, url, references in links.sheets():
            referrers.add_page(key, url, self._note_references(references, url))
        for _, source, references in links.pages():
            lost = {(link.address, link.text, source): None for link in references if links.lacks_anchor(link)}
            self._scratch.executemany("INSERT INTO missing_anchors VALUES (?, ?, ?)", lost)

    def _note_references(self, references: list[Reference], source: str) -> set[int]:
        """Record a page's broken, redirected and unchecked links. Return the keys of the targets that the job has."""
        keys = set()
        for (target, text, _, kind), times in Counter(reference[:4] for reference in references).items():
            first, hops, _ = chain = self.index.follow(target)
            if first:
                keys.add(first.key)
                if hops or first.outcome == "failed":
                    self._note_link(target, chain, source, text or None, kind, times)
            elif kind in ASSET_KINDS:
                self._scratch.execute(
                    "INSERT OR IGNORE INTO assets VALUES (?, ?, ?, ?)", (url_key(target), target, kind, source)
                )
        return keys

    def _note_link(
        self, target: str, chain: RedirectChain, source: str | None, text: str | None, kind: str | None, times: int
    ) -> None:
        first, hops, last = chain
        if first and hops:
            self._scratch.execute("INSERT INTO redirected VALUES (?, ?, ?, ?)", (first.key, source, text, kind))
        if first and last and chain.is_broken:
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


def _section_of(url: str, root: str) -> str:
    """Return the URL's first folder below `root`. A URL on another site than `root` has that site as its section."""
    site, path = site_of(url), path_of(url)
    root_site, slash, root_path = root.partition("/")
    if root and site != root_site:
        return site
    start = len(slash + root_path) if root and path.startswith(slash + root_path) else 1
    folder = readable(path[: max(path.find("/", start) + 1, start)])
    return folder if root else site + folder
