"""Turning each new request into a URL for the job: its key, its distance, its kind and whether it is skipped."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from scrapy import Request

from sitecrawler.content.sampling import priority_of
from sitecrawler.errors import UserError
from sitecrawler.frontier.context import KnownUrl, ResponseContext, RuleSpider
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.frontier.referers import Referers
from sitecrawler.frontier.requests import RequestCodec
from sitecrawler.frontier.starts import Starts
from sitecrawler.job.records import Found
from sitecrawler.metakeys import FOUND_AS, HINTS, KNOWN, RESOLVED
from sitecrawler.net import credentials as secrets
from sitecrawler.run import Run
from sitecrawler.urls.files import names_a_file
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import LISTED, SEED, Distance, Kind
from sitecrawler.urls.parts import digest, resolve, site_of

_ALLOW_OFFSITE, _INTENDED, _REPEATED = Hint.ALLOW_OFFSITE.value, Hint.INTENDED.value, Hint.REPEATED.value
_FEED, _LISTED, _MAY_ACT = Hint.FEED.value, Hint.LISTED.value, Hint.MAY_ACT.value
_PERMISSIONS = _ALLOW_OFFSITE | _INTENDED
_SITEMAP, _FILE, _PAGE = Kind.SITEMAP, Kind.FILE, Kind.PAGE  # looking them up is slow, and each link needs them
_HIGHEST_PRIORITY = 2**31 - 1
_DEPTH_OF_UNLINKED = 10_000  # for DEPTH_PRIORITY, so that breadth first keeps sitemaps last

_host_key = lru_cache(maxsize=1000)(digest)


def found_as(url: str, distance: Distance, kind: Kind = Kind.PAGE) -> dict[str, Any]:
    """The meta of a request that is not one click from its page. The URL must be resolved."""
    return {"verbatim_url": True, RESOLVED: url, FOUND_AS: (distance, kind)}


class Intake:
    def __init__(self, run: Run, spider: RuleSpider, outbox: Outbox) -> None:
        settings = run.settings
        self.outbox = outbox
        self.starts = Starts(run, outbox)
        self.codec = RequestCodec(spider)
        self._crawler, self._scope = run.crawler, run.scope
        self._wants_any_body = spider.wants_any_body
        self._referers = Referers(settings)
        self._depth_priority = settings.getint("DEPTH_PRIORITY")
        self._counts_depths = settings.getbool("DEPTH_STATS_VERBOSE")
        self._deepest = 0
        self._unfiltered_starts: Counter[int] = Counter()

    def key_of(self, request: Request) -> int:
        """Return the number by which the job knows a request."""
        fingerprint = self._crawler.request_fingerprinter.fingerprint(request)
        return int.from_bytes(fingerprint, signed=True) if len(fingerprint) == 8 else digest(fingerprint)

    def key_of_url(self, url: str) -> int:
        return self.key_of(Request(url, meta={"verbatim_url": True}))

    def add_root(self, url: str, distance: Distance, kind: Kind = Kind.PAGE) -> None:
        """Queue a URL that no page links to."""
        self.add(Request(url, meta=found_as(url, distance, kind)), None)

    def add(
        self,
        request: Request,
        context: ResponseContext | None,
        referrer: int | None = None,
        *,
        is_duplicate: Callable[[Request], bool] | None = None,
    ) -> bool:
        """Returns False for a request that is dropped. Raises `UserError` for one that cannot be stored."""
        if request.meta.pop(RESOLVED, None) != request.url:
            if (resolved := self._resolved(request)) is None:
                return False
            request = resolved
        url, meta = request.url, request.meta
        hints = self._hints_of(request, context)
        distance, kind, is_link = self._place(request, context, hints)
        meta["depth"] = distance.depth
        stored_as_link = self.codec.is_plain_link(request)
        is_log_in = not stored_as_link and self._notice_log_in(request)
        key = self.key_of(request.replace(body=secrets.without_password(request.body)) if is_log_in else request)
        unfiltered = meta.pop("skip_dupefilter_once", False) or request.dont_filter
        if kind is _SITEMAP:
            key = digest(f"sitemap {key}")
        elif unfiltered and (repeat_key := self._repeat_key(key, context)) != key:
            key, hints = repeat_key, hints | _REPEATED
        if context:
            referrer = context.leased.lease.key
            if context.result and kind is not _SITEMAP and distance >= context.leased.lease.distance:
                context.links.append(key)
        # The job must see a request that may be admitted where a plain link was not.
        is_plain = is_link and not hints & _PERMISSIONS and "dont_obey_robotstxt" not in meta
        meta[KNOWN] = KnownUrl(key, distance, hints) if is_plain else None
        if not (unfiltered or is_log_in) and is_duplicate and is_duplicate(request):
            return False
        if context and context.leased.fetch.lease_lost:
            context.known.clear()  # nothing of this page may be stored, so its links must not count as known
            return True
        if context and context.referrer_policy:
            self._referers.note_page_policy(request, context.leased.lease.url, context.referrer_policy)
            stored_as_link &= "referrer_policy" not in meta
        if kind is _PAGE and names_a_file(url) and distance != SEED and not self._wants_any_body(request):
            kind = _FILE
        kind, skip = self._scope.admit(url, distance, kind, hints)
        priority = 0 if skip else self._priority(request, distance, kind, hints, context)
        stored = None if stored_as_link else self.codec.encode(request, key)
        again = is_log_in and self.starts.repeats_log_in(key, referrer)
        host, style = _host_key(site_of(url)), context.link(url).style if context else 0
        self.outbox.add(Found(key, url, host, distance, referrer, skip, kind, priority, hints, stored, again, style))
        if distance.depth > self._deepest or self._counts_depths:
            self._count_depth(distance.depth)
        return True

    def _resolved(self, request: Request) -> Request | None:
        """The request with its URL as a browser would send it, and any log-in in the URL moved to its meta."""
        if (url := resolve(request.url)) is not None:
            login = secrets.user_info(request.url) if "@" in request.url else {}
            return request.replace(url=url, meta={**login, **request.meta, "verbatim_url": True})
        if self._wants_any_body(request) and "rule" not in request.meta:
            scheme = request.url.partition(":")[0]
            raise UserError(
                f"The spider made a request for a {scheme}: URL, and only http and https are crawled.",
                fix="Read such a resource in the callback itself.",
            )
        return None

    def _notice_log_in(self, request: Request) -> bool:
        """Returns whether the request sends a password."""
        if secrets.may_log_in(request):
            self.starts.logs_in()
        return secrets.has_password(request.body)

    @staticmethod
    def _hints_of(request: Request, context: ResponseContext | None) -> int:
        meta = request.meta
        hints: int = meta.pop(HINTS, 0)
        if context:
            hints |= context.link(request.url).hints
            if "rule" not in meta and "redirect_times" not in meta:  # the spider has picked this very link
                hints &= ~_MAY_ACT
        if request.dont_filter or meta.get("allow_offsite"):
            hints |= _ALLOW_OFFSITE
        is_start = context is None and meta.get(FOUND_AS, (SEED,))[0] == SEED
        return hints | _INTENDED if is_start or request.method != "GET" else hints

    def _place(self, request: Request, context: ResponseContext | None, hints: int) -> tuple[Distance, Kind, bool]:
        """The request's distance and kind, and whether it is a link of the page in hand."""
        meta = request.meta
        if FOUND_AS in meta:
            distance, kind = meta.pop(FOUND_AS)
            return distance, kind, False
        if context is None:
            self.starts.add(request.url)
            meta.setdefault("is_start_request", True)
        if context is None or meta.pop("depth_reset", False):
            return SEED, _PAGE, False
        if hints & _FEED and self._scope.reads_sitemaps and not self._wants_any_body(request):
            return LISTED, _SITEMAP, True
        return context.leased.lease.distance.one_click_on(), _PAGE, True

    def _repeat_key(self, key: int, context: ResponseContext | None) -> int:
        """The key of a request with `dont_filter`. It comes out the same after a crash, so nothing is doubled."""
        if context:
            context.unfiltered += 1
            return digest(f"{key} {context.leased.lease.key} {context.unfiltered}")
        self._unfiltered_starts[key] += 1
        count = self._unfiltered_starts[key]
        return key if count == 1 else digest(f"{key} start {count}")

    def _priority(
        self, request: Request, distance: Distance, kind: Kind, hints: int, context: ResponseContext | None
    ) -> int:
        priority = request.priority
        if self._depth_priority:
            is_last = distance.unlinked and self._depth_priority > 0
            priority -= self._depth_priority * (distance.depth + _DEPTH_OF_UNLINKED * is_last)
        may_be_junk = kind is not _FILE and not hints & _LISTED and distance != SEED
        has_own_priority = request.priority and "redirect_times" not in request.meta
        if context and may_be_junk and not has_own_priority:
            lower = priority_of(request.url, hints)
            priority = min(priority, 0) + lower if lower else priority
        return priority and max(-_HIGHEST_PRIORITY, min(int(priority), _HIGHEST_PRIORITY))

    def _count_depth(self, depth: int) -> None:
        if depth > self._deepest:
            self._deepest = depth
            self._crawler.stats.max_value("request_depth_max", depth)
        if self._counts_depths:
            self._crawler.stats.inc_value(f"request_depth_count/{depth}")
