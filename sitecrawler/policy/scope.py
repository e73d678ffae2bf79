"""Which links are followed, and why the others are not."""

from collections.abc import Iterable
from enum import StrEnum
from urllib.parse import unquote

from sitecrawler.policy.actions import is_action
from sitecrawler.policy.options import Options
from sitecrawler.policy.traps import repeats_itself
from sitecrawler.policy.urls import hostname_of, is_under, normalise, path_of, site_of

# Pages that only a sitemap lists start at this depth. They sort after every linked page, and a link
# that turns up later lowers their depth like any shorter path.
UNLINKED = 1_000_000_000
SITEMAP_DEPTH = UNLINKED - 1


class Skip(StrEnum):
    """Why a link was left out. The values are stored in jobs."""

    OFFSITE = "offsite"
    DEPTH = "depth"
    FILTERED = "filtered"
    ROBOTS = "robots"
    TRAP = "trap"
    TOO_LONG = "too_long"


def clicks(depth: int) -> int | None:
    """A stored depth as users see it."""
    return depth if depth < SITEMAP_DEPTH else None


class Scope:
    def __init__(
        self, options: Options, *, depth_limit: int, length_limit: int, logged_in: bool, domains: Iterable[str] = ()
    ) -> None:
        self._options = options
        self._depth_limit = depth_limit
        self._length_limit = length_limit
        self._logged_in = logged_in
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

    def skip_reason(self, url: str, depth: int) -> Skip | None:
        options = self._options
        if depth == SITEMAP_DEPTH:
            return None if self.has_seed_on(url) or self.covers(url) else Skip.OFFSITE
        if not self.covers(url):
            return Skip.OFFSITE
        if self._length_limit and len(url) > self._length_limit:
            return Skip.TOO_LONG
        if depth == 0:
            return None
        if self._is_filtered(url) or (not options.follow and depth != UNLINKED):
            return Skip.FILTERED
        if self._depth_limit and depth % UNLINKED > self._depth_limit:
            return Skip.DEPTH
        if options.traps and repeats_itself(url):
            return Skip.TRAP
        return None

    def _is_filtered(self, url: str) -> bool:
        allow, deny = self._options.allow, self._options.deny
        if self._logged_in and is_action(url):
            return True
        if allow and not (allow.search(url) or allow.search(unquote(url))):
            return True
        return bool(deny and (deny.search(url) or deny.search(unquote(url))))

    def describe(self) -> list[object]:
        """All that `skip_reason` depends on. When it changes, a job's links are judged again."""
        options = self._options
        return [
            sorted((site, sorted(folders)) for site, folders in self._folders.items()),
            sorted(self._domains),
            [pattern and pattern.pattern for pattern in (options.allow, options.deny)],
            [options.scope, options.follow, options.traps, self._depth_limit, self._length_limit, self._logged_in],
        ]
