"""Storing links so that every URL has the depth of its shortest path.

Pages are fetched roughly breadth first, but a slow response can bring a shorter path late. The shorter
distance is then handed down through the stored links of finished pages, with nothing fetched again.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select, update

from sitecrawler.job.database import Database, chunks
from sitecrawler.job.records import Found, unpack_keys
from sitecrawler.job.schema import QUEUED, State
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import SEED, Distance, Kind
from sitecrawler.urls.responses import ErrorCode, Outcome
from sitecrawler.urls.scope import Admission, SkipReason

# `Scope.admit`: from a URL, its distance, its kind and its hints to what is done with it.
Admit = Callable[[str, Distance, Kind, int], Admission]

_PENDING, _SKIPPED = State.PENDING.value, State.SKIPPED.value  # `.value` is slow, and each link needs one
_ASSET = Kind.ASSET
_REPEATED = Hint.REPEATED.value
_VIEW = Hint.VIEW.value  # the first link decides, so that every run requests the URL with the same cookies
# A URL has one of these hints if any link to it has. It has another hint only if all links to it have.
_PERMISSIONS = (Hint.ALLOW_OFFSITE | Hint.INTENDED | Hint.LISTED | Hint.FILE | Hint.TITLED).value
_DOUBTS = (Hint.NOTHING_NEW | Hint.SAMPLED | Hint.NAMES_NOTHING_NEW | Hint.NOT_NEXT | Hint.NOFOLLOW).value


class Graph:
    def __init__(self, db: Database, admit: Admit) -> None:
        self._db = db
        self._admit = admit
        urls, results = db.schema.urls, db.schema.results
        among = urls.c.url_key.in_(bindparam("keys", expanding=True))
        columns = ("url_key", "host", "state", "kind", "unlinked", "depth", "precedence", "reason", "hints")
        self._known = select(*urls.c[columns]).where(among)
        self._children = self._known.add_columns(urls.c.url).where(
            urls.c.kind != Kind.SITEMAP.value, urls.c.unlinked | (urls.c.depth > bindparam("limit"))
        )
        self._links = select(urls.c.url_key, urls.c.unlinked, urls.c.depth, results.c.outcome, results.c.links).where(
            among, results.c.url_key == urls.c.url_key
        )
        self._result = select(db.schema.has_content().label("has_content"), results.c.error_code).where(
            results.c.url_key == bindparam("key")
        )
        self._update = update(urls).where(urls.c.url_key == bindparam("key"))

    def add(self, connection: Connection, found: Sequence[Found]) -> set[int]:
        """Store the links. Returns the hosts that now have more to fetch."""
        woken = {link.host for link in found if not link.skip}
        lowered: list[int] = []
        for links in chunks(found, 512):
            if self._db.insert(connection, self._db.schema.urls, [url_row(link) for link in links]) < len(links):
                lowered += self._merge(connection, links)
        return woken | self.hand_down(connection, lowered)

    def _merge(self, connection: Connection, links: list[Found]) -> list[int]:
        """Give known URLs the better of what they have and what was found. Returns those that came closer."""
        keys = [link.key for link in links]
        known = {row.url_key: row._asdict() for row in connection.execute(self._known, {"keys": keys})}
        lowered = []
        for link in links:
            row = known[link.key]
            if _ASSET in (link.kind, row["kind"]) and link.kind != row["kind"]:
                stored = connection.execute(self._result, {"key": link.key}).first()
                if link.kind is _ASSET and stored and stored.has_content:
                    continue  # a page stays one, though a missing picture redirects to it
                if link.kind is Kind.PAGE and stored and stored.error_code == ErrorCode.NOT_FOUND:
                    row["kind"] = Kind.FILE  # it was refused for being a page, so the link takes over
            if changes := _improvements(row, link):
                lowered += [link.key] * ("depth" in changes)
                row |= changes
                connection.execute(self._update, {"key": link.key, **changes})
        return lowered

    def hand_down(self, connection: Connection, keys: Iterable[int]) -> set[int]:
        """Pass the distances of these pages on to all that they lead to. Returns the hosts with more to fetch."""
        woken: set[int] = set()
        level = set(keys)
        while level:
            parents, level = level, set()
            for some in chunks(parents, 100):
                for parent in connection.execute(self._links, {"keys": some}).all():
                    distance = Distance(parent.unlinked, parent.depth + (parent.outcome != Outcome.REDIRECT))
                    for children in chunks(unpack_keys(parent.links)):
                        for child in connection.execute(
                            self._children, {"keys": children, "limit": distance.depth}
                        ).all():
                            if distance < (child.unlinked, child.depth):
                                woken |= self._bring_closer(connection, child, distance, parent.url_key)
                                level.add(child.url_key)
        return woken

    def _bring_closer(self, connection: Connection, url: Any, distance: Distance, referrer: int) -> set[int]:
        changes = {"key": url.url_key, "referrer": referrer, **distance._asdict()}
        if url.reason in (SkipReason.DEPTH, SkipReason.FILTERED):
            kind, skip = self._admit(url.url, distance, Kind(url.kind), url.hints)
            changes |= {} if skip else {**QUEUED, "kind": kind.value}
        connection.execute(self._update, changes)
        return {url.host} if "state" in changes else set()


def _improvements(row: dict[str, Any], link: Found) -> dict[str, Any]:
    """The columns of a known URL that another link to it changes."""
    changes: dict[str, Any] = {}
    if link.distance < (row["unlinked"], row["depth"]):
        changes |= {"referrer": link.referrer, **link.distance._asdict()}
    if link.kind == Kind.DETAIL:
        return changes | ({} if link.skip else _as_detail(row, link))
    if (hints := row["hints"] & (link.hints | _VIEW) | (row["hints"] | link.hints) & _PERMISSIONS) != row["hints"]:
        changes |= {"hints": hints, "style": link.style}
    if link.skip:
        return changes
    state = row["state"]
    if state == _SKIPPED:
        takes_over = link.again or _lifts_skip(row, link)
    else:
        was_repeat = row["hints"] & ~link.hints & _REPEATED
        # A link's rule counts for more than the one that a sitemap's entry was given.
        replaces_listing = state == _PENDING and row["unlinked"] and not link.distance.unlinked
        takes_over = link.again or link.kind > row["kind"] or was_repeat or replaces_listing
    if takes_over:
        kind = link.kind if state == _SKIPPED else max(link.kind, row["kind"])
        changes |= {"kind": int(kind), "request": link.request, "precedence": -link.priority}
        changes |= {} if state == State.LEASED else QUEUED
    elif state == _PENDING and -link.priority < row["precedence"]:
        changes["precedence"] = -link.priority
    return changes


def _as_detail(row: dict[str, Any], link: Found) -> dict[str, Any]:
    """The changes for a known URL that a row takes details from. It keeps its kind if that fetches it anyway."""
    if row["state"] == _SKIPPED:
        is_needed = row["reason"] not in (SkipReason.ROBOTS, SkipReason.ACTION, SkipReason.WALL, SkipReason.MISSING)
        is_needed &= row["kind"] != Kind.DETAIL or row["reason"] != SkipReason.OFFSITE  # it is on a private address
    else:
        is_needed = row["kind"] < Kind.PAGE or (row["kind"] == Kind.PAGE and row["state"] in (_PENDING, State.DEFERRED))
    changes = {"hints": row["hints"] & ~_DOUBTS}  # so that it is not set aside as a sample
    return changes | ({"kind": Kind.DETAIL.value, "request": link.request, **QUEUED} if is_needed else {})


def _lifts_skip(row: dict[str, Any], link: Found) -> bool:
    """Whether this link is a reason to queue a URL that was skipped."""
    if row["reason"] == SkipReason.ROBOTS:
        return link.distance == SEED or "dont_obey_robotstxt" in (link.request or "")
    if row["reason"] in (SkipReason.TRAP, SkipReason.VARIANT):  # it is judged again if this link has better hints
        return bool(row["hints"] & ~link.hints & _DOUBTS or link.hints & _PERMISSIONS)
    if row["reason"] == SkipReason.ACTION:
        return bool(row["hints"] & ~link.hints & (Hint.ACTION | Hint.MAY_ACT) or link.hints & _PERMISSIONS)
    return row["reason"] not in (SkipReason.WALL, SkipReason.MISSING)


def url_row(link: Found) -> dict[str, Any]:
    key, url, host, (unlinked, depth), referrer, skip, kind, priority, hints, request, _, style = link
    return {
        "url_key": key,
        "url": url,
        "host": host,
        "state": _SKIPPED if skip else _PENDING,
        "kind": int(kind),
        "unlinked": unlinked,
        "depth": depth,
        "precedence": -priority,
        "referrer": referrer,
        "reason": skip and skip.value,
        "hints": hints,
        "style": style,
        "request": request,
    }
