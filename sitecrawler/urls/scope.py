"""Which links are followed, and why the others are not."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import unquote

from sitecrawler.urls.actions import is_action
from sitecrawler.urls.files import WantedFiles
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import LISTED, SEED, Distance, Kind
from sitecrawler.urls.parts import hostname_of, is_under, normalise, path_of, repeats_itself, site_of


class SkipReason(StrEnum):
    """Why a link was left out. The values are stored in jobs."""

    OFFSITE = "offsite"
    DEPTH = "depth"
    FILTERED = "filtered"
    ROBOTS = "robots"
    TRAP = "trap"
    VARIANT = "variant"
    ACTION = "action"
    WALL = "wall"
    MISSING = "missing"
    TOO_LONG = "too_long"


# The reasons that are guesses from samples, which `traps=off` overrules.
GUESSES = (SkipReason.TRAP, SkipReason.VARIANT, SkipReason.MISSING)


class Admission(NamedTuple):
    """What a URL is fetched as, or why it is not."""

    kind: Kind
    skip: SkipReason | None


@dataclass(frozen=True)
class ScopeRules:
    """The arguments that decide which URLs a crawl takes. docs/reference.md explains each."""

    scope: str
    depth: int | None  # the most clicks from a seed
    limit: int | None  # the most saved pages
    allow: re.Pattern[str] | None
    deny: re.Pattern[str] | None
    follow: bool
    sitemap: bool
    traps: bool
    skip_actions: bool
    allow_actions: re.Pattern[str] | None
    files: WantedFiles
    check: frozenset[str]
    refresh: bool
    retry_all: bool
    pager_only: bool = field(default=False, kw_only=True)
    mirror: bool = field(default=False, kw_only=True)


class Scope:
    def __init__(self, options: ScopeRules, *, length_limit: int, logged_in: bool, domains: Iterable[str] = ()) -> None:
        self._options = options
        self._length_limit = length_limit
        self.logged_in = logged_in  # it becomes true when the spider logs in by itself
        self._folders: dict[str, set[str]] = {}
        self._domains = set(domains)
        self.narrowed: list[str] = []

    def add_seed(self, url: str) -> None:
        folder = path_of(normalise(url)).rpartition("/")[0] + "/" if self._options.scope == "path" else "/"
        self._folders.setdefault(site_of(url), set()).add(folder)
        if self._options.scope == "domain":
            self._domains.add(hostname_of(url).removeprefix("www."))

    def narrow_to(self, folder_url: str) -> None:
        """The seed `/docs` has turned out to be the folder `/docs/`."""
        folders, folder = self._folders.get(site_of(folder_url), set()), path_of(normalise(folder_url))
        if self._options.scope == "path" and folders == {folder[:-1].rpartition("/")[0] + "/"}:
            self._folders[site_of(folder_url)] = {folder}
            self.narrowed.append(folder_url)

    def has_seed_on(self, url: str) -> bool:
        return site_of(url) in self._folders

    def covers(self, url: str) -> bool:
        return self._options.scope == "any" or self._is_within_seeds(url)

    def was_named(self, url: str) -> bool:
        """Whether the user chose this site, rather than a link."""
        return self.has_seed_on(url) or self._is_within_seeds(url)

    def _is_within_seeds(self, url: str) -> bool:
        if folders := self._folders.get(site_of(url)):
            return "/" in folders or (path_of(normalise(url)) + "/").startswith(tuple(folders))
        return bool(self._domains) and is_under(url, self._domains)

    def admit(self, url: str, distance: Distance, kind: Kind, hints: int) -> Admission:
        """`kind` is what the URL was found as. `files` and `check` can make more of it."""
        options, skip = self._options, self._skip_reason(url, distance, kind, hints)
        # A file belongs to the page that links to it, wherever it lies.
        is_file = skip and kind in (Kind.PAGE, Kind.FILE) and options.files.may_be_at(url, distance, hints)
        if is_file and not self._skip_reason(url, distance, Kind.DOWNLOAD, hints):
            return Admission(Kind.DOWNLOAD, None)
        if kind is Kind.FILE and not skip:
            if options.files.includes(url):
                return Admission(Kind.DOWNLOAD, None)
            return Admission(Kind.CHECK if "files" in options.check else kind, None)
        if skip is SkipReason.OFFSITE and "external" in options.check and kind is not Kind.SITEMAP:
            return Admission(Kind.CHECK, self._skip_reason(url, distance, Kind.CHECK, hints))
        return Admission(kind, skip)

    @property
    def reads_sitemaps(self) -> bool:
        return self._options.sitemap

    @property
    def guards_against_actions(self) -> bool:
        return self.logged_in and self._options.skip_actions

    def guards(self, url: str) -> bool:
        """Whether the rule on actions holds for this URL."""
        allowed = self._options.allow_actions
        return self.guards_against_actions and not (allowed and (allowed.search(url) or allowed.search(unquote(url))))

    def would_act(self, url: str, hints: int) -> bool:
        """Whether this link says that it changes the site, and must not be sent."""
        if not self.guards(url) or hints & Hint.INTENDED:
            return False
        return bool(hints & Hint.ACTION) or (not hints & Hint.TITLED and is_action(url))

    def _skip_reason(self, url: str, distance: Distance, kind: Kind, hints: int) -> SkipReason | None:
        options = self._options
        if kind is Kind.SITEMAP:
            return (
                None if hints & Hint.ALLOW_OFFSITE or self.has_seed_on(url) or self.covers(url) else SkipReason.OFFSITE
            )
        is_link = kind is Kind.PAGE or kind is Kind.FILE
        if is_link and not self.covers(url) and not hints & Hint.ALLOW_OFFSITE:
            return SkipReason.OFFSITE
        if self._length_limit and len(url) > self._length_limit:
            return SkipReason.TOO_LONG
        if self.would_act(url, hints):
            return SkipReason.ACTION
        if not is_link and options.deny and (options.deny.search(url) or options.deny.search(unquote(url))):
            return SkipReason.FILTERED
        if kind is Kind.ASSET and not options.mirror:
            return SkipReason.FILTERED
        if distance == SEED or not is_link:
            return None
        if self._is_filtered(url) or (not options.follow and distance != LISTED):
            return SkipReason.FILTERED
        if options.pager_only and hints & Hint.OFF_LIST:
            return SkipReason.FILTERED
        if options.depth is not None and distance.depth > options.depth:
            return SkipReason.DEPTH
        if options.traps and repeats_itself(url):
            return SkipReason.TRAP
        return None

    def _is_filtered(self, url: str) -> bool:
        allow, deny = self._options.allow, self._options.deny
        if allow and not (allow.search(url) or allow.search(unquote(url))):
            return True
        return bool(deny and (deny.search(url) or deny.search(unquote(url))))

    def describe(self) -> list[object]:
        """All that `admit` depends on. When it changes, a job's links are admitted again."""
        options = self._options
        return [
            sorted((site, sorted(folders)) for site, folders in self._folders.items()),
            sorted(self._domains),
            [pattern and pattern.pattern for pattern in (options.allow, options.deny, options.allow_actions)],
            [
                options.scope,
                "pager" if options.pager_only else options.follow,
                options.traps,
                options.depth,
                options.limit,
                self._length_limit,
            ],
            [self.guards_against_actions, sorted(options.check), options.files.describe()],
            *(["mirror"] if options.mirror else []),
        ]
