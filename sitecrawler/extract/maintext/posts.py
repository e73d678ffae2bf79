"""The posts of a thread or a ticket, each with its author, its date and its body.

Posts are found by their datelines: short lines with a date, in elements of the same tag and class. All forums have
those. A post's other lines are told apart by their path from its dateline, such as `../../div.body/p./`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import compress, islice
from typing import NamedTuple

from sitecrawler.extract.blocks import CONTROL, DATED, DIALOG, HEADING, NAV, Block, Box
from sitecrawler.extract.dates import has_a_date
from sitecrawler.extract.maintext import cues
from sitecrawler.extract.maintext.outline import Outline, is_dateline, is_mostly_links, is_named, words_of_element

_TEXT_STEPS = re.compile(r"(?<=/)(?:(?:p|ul|ol|li|dl|dt|blockquote|pre|figure|figcaption|h\d)\.[^/]*/)+$")
_VARYING = re.compile(r"[\d_-]*\d.*|(?:odd|even|first|last|alt)$|/")
_NO_NAME = re.compile(r"[\W\d]*|.*[:：] ?[\d,.]+k?|[\d,.]+k? \w+|Re:.*|.*\b[Oo](?:n|ff)line")
_TIME = re.compile(r"\d:\d\d")
_WAYS_UP = ["../" * steps for steps in range(1, 20)]
_MOST_SERIES = 6
_MOST_WRAPPERS = 6  # between a lone post and its date
_LONGEST_PATH = 300  # characters
_LONGEST_NAME = 40  # characters
_LONGEST_TIME = 12  # bytes
_SHORTEST_HEADLINE = 24  # bytes


class Post(NamedTuple):
    """Each part holds positions in the outline."""

    extent: range
    byline: list[int]  # its author and its date
    body: list[int]


class PostFinder:
    def __init__(self, page: Outline, chances: Sequence[float]) -> None:
        self._page, self._chances = page, chances
        self._is_dated = list(map(is_dateline, page.blocks))
        self._datelines = list(filter(self._may_date_a_post, compress(range(len(chances)), self._is_dated)))

    def dated_series(self) -> list[Post]:
        return self._best_series(self._datelines)

    def signed_series(self) -> list[Post]:
        """Take the lines that name people for datelines. Some forums fill in their dates by script."""
        blocks = enumerate(self._page.blocks)
        return self._best_series([at for at, block in blocks if _is_author(block) and not block.flags & NAV])

    def lone_posts(self, series: Sequence[Post]) -> Iterator[Post]:
        """Yield the posts that are like no other, such as a ticket's only comment. Their classes must say so."""
        page, taken, tried = self._page, {at for post in series for at in post.extent}, set[Box]()
        for date in self._datelines:
            found: list[Post] = []
            for box in () if date in taken else islice(_outwards(page.holders[date]), _MOST_WRAPPERS):
                if box in tried or not taken.isdisjoint(extent := page.extent(box)):
                    break
                if found and any(self._is_dated[found[-1].extent.stop : extent.stop - 1]):
                    break  # it holds a later post too
                if is_named(box, cues.POST_NAMES):
                    tried.add(box)
                    found += self._read([date], [extent])
            if found:
                yield (post := max(found, key=self._weight_of))
                taken.update(post.extent)

    def _best_series(self, lines: list[int]) -> list[Post]:
        """Sort the lines into series of like elements, and return the posts of the series with the most text."""
        page, alike = self._page, defaultdict[str, list[int]](list)
        for at in lines:
            box = page.blocks[at].box
            others = alike[_step(box.parent or box) + _step(box)]
            if others[-1:] != [at - 1]:  # or else it is the second line of one byline
                others.append(at)
        candidates = []
        for dates in sorted([each for each in alike.values() if len(each) > 1], key=len, reverse=True)[:_MOST_SERIES]:
            # Posts may show several dates. That of the posting is the one with a time, or marked up as one.
            exact = sum([bool(page.blocks[at].flags & DATED or _TIME.search(page.blocks[at].text)) for at in dates])
            factor, extents = (len(dates) + 4 * exact) ** 0.2, _extents(page, dates)
            at_most = factor * sum([sum(self._weights[extent.start : extent.stop]) for extent in extents])
            candidates.append((at_most, factor, dates, extents))
        best, best_merit = [], 0.0
        # Reading a series is slow, and its bodies weigh no more than its extents. So most need no reading.
        for at_most, factor, dates, extents in sorted(candidates, key=lambda each: -each[0]):
            if at_most > best_merit and len(posts := self._read(dates, extents)) > 1:
                merit = factor * sum(map(self._weight_of, posts))
                if merit > best_merit and not _are_teasers(page, posts):
                    best, best_merit = posts, merit
        return best

    def _may_date_a_post(self, at: int) -> bool:
        block = self._page.blocks[at]
        labels = self._page.blocks[at - (block.box.tag == "dd") : at + 1]
        return not (block.flags & (NAV | DIALOG) or any(cues.NO_POSTING_DATE.match(each.text) for each in labels))

    @cached_property
    def _weights(self) -> list[float]:
        """How much each block is like something that a person wrote. A link, a date or a field is not."""
        columns = zip(self._page.blocks, self._page.sizes, self._chances, self._is_dated, strict=True)
        return [
            0
            if block.flags & CONTROL or is_mostly_links(block) or (size < _LONGEST_NAME and (is_dated or block.cells))
            else (chance + 0.05) * size
            for block, size, chance, is_dated in columns
        ]

    def _weight_of(self, post: Post) -> float:
        return sum(map(self._weights.__getitem__, post.body))

    def _read(self, dates: list[int], extents: list[range]) -> list[Post]:
        """Return the posts that have a body. That is the element which, in all posts together, has the most text."""
        blocks, weights = self._page.blocks, self._weights
        paths = list(map(self._paths, dates, extents))
        texts = Counter([text for extent in extents for text in {blocks[at].text for at in extent}])
        labels = {text for text, count in texts.items() if count > 2 and 2 * count > len(dates)}
        bylines = self._bylines(dates, paths)
        totals, users = defaultdict[str, float](float), defaultdict[str, set[int]](set)
        for date, lines, byline in zip(dates, paths, bylines, strict=True):
            for at in byline:
                del lines[at]
            for at, path in lines.items():
                if weights[at] and blocks[at].text not in labels:
                    totals[holder := _holder_of(path)] += weights[at]
                    users[holder].add(date)
        if not totals:
            return []
        body = max(totals, key=lambda holder: totals[holder] * len(users[holder]))
        bodies = [[at for at in lines if self._is_in(body, at, lines[at], labels)] for lines in paths]
        return [post for post in map(Post, extents, bylines, bodies) if post.body]

    def _is_in(self, body: str, at: int, path: str, labels: set[str]) -> bool:
        block = self._page.blocks[at]
        if not path.startswith(body) or block.flags & CONTROL:
            return False
        # A body with no element of its own stands among the post's links and labels.
        return not body.endswith("../") or not (
            _holder_of(path) != body or block.text in labels or is_mostly_links(block)
        )

    def _paths(self, date: int, extent: range) -> dict[int, str]:
        """Return the path from the dateline to each block of its post."""
        page = self._page
        paths: dict[Box | None, str] = dict(zip(_outwards(page.holders[date]), _WAYS_UP, strict=False))
        for box in page.boxes_starting_in(extent):
            if box not in paths:
                paths[box] = paths.get(box.parent, "")[:_LONGEST_PATH] + _step(box)
        return {at: paths.get(page.holders[at], "") for at in extent}

    def _bylines(self, dates: list[int], paths: list[dict[int, str]]) -> list[list[int]]:
        """Return each post's author and date.

        The author is the line that most posts mark up as a person's name, or else their first short line.
        """
        blocks, sizes, is_dated = self._page.blocks, self._page.sizes, self._is_dated
        votes: dict[str, float] = defaultdict(float)
        authors: list[dict[str, int]] = []  # for each post, the lines that may be its author, by their paths
        for lines in paths:
            authors.append(names := {})
            for at, path in lines.items():
                if not is_dated[at] and len(text := blocks[at].text) <= _LONGEST_NAME and _may_be_a_name(text):
                    if _is_author(blocks[at]):
                        names[path] = at
                        votes[path] += 1
                        break
                    names.setdefault(path, at)
            else:
                for path, at in islice(names.items(), 1):
                    is_at_the_top = at - 2 not in lines and at + 1 in lines and len(lines) > 2
                    votes[path] += 0.6 * is_at_the_top
        path = max(votes, key=votes.__getitem__, default="")
        bylines = []
        for date, lines, names in zip(dates, paths, authors, strict=True):
            byline = [date]
            for day, time in ((date - 1, date), (date, date + 1)):  # each may have a line
                are_dates = day in lines and time in lines and is_dated[day] and is_dated[time]
                if are_dates and sizes[day] < _LONGEST_NAME and sizes[time] < _LONGEST_TIME:
                    byline = [day, time]
            author = names.get(path) if votes[path] > 0.4 * len(paths) else None
            bylines.append(byline if author is None or blocks[author].text in blocks[date].text else [author, *byline])
        return bylines


def _extents(page: Outline, dates: list[int]) -> list[range]:
    """A post is the largest element with only one of the dates, and what follows that up to the next post.

    What follows is its body where posts have no element of their own, or where that also holds the replies.
    """
    starts, ends = [], []
    for before, at, after in zip([-1, *dates], dates, [*dates[1:], len(page.blocks)], strict=False):
        start, group = at, page.group_of_block[at]
        while before < group.start and group.end <= after:
            start, group = group.start, page.groups[group.parent]
        starts.append(start)
        ends.append(group.end)
    return list(map(range, starts, map(min, ends, [*starts[1:], len(page.blocks)])))


def _outwards(box: Box | None) -> Iterator[Box]:
    while box is not None:
        yield box
        box = box.parent


def _step(box: Box) -> str:
    """Return what like elements of all posts share: the tag, and the first class or else the ID, without numbers."""
    return _step_of(box.tag, box.attributes.get("class") or box.attributes.get("id") or "")


@lru_cache(maxsize=2000)
def _step_of(tag: str, names: str) -> str:
    return f"{tag}.{_VARYING.sub('', ''.join(names.split()[:1]))}/"


@lru_cache(maxsize=2000)
def _holder_of(path: str) -> str:
    """Return the path of the element around a paragraph, a list or a quotation."""
    return _TEXT_STEPS.sub("", path)


@lru_cache(maxsize=2000)
def _may_be_a_name(text: str) -> bool:
    return len(text) > 1 and text.count(" ") < 5 and not _NO_NAME.fullmatch(text)


def _is_author(block: Block) -> bool:
    if len(block.text) > _LONGEST_NAME:
        return False
    for link, _ in block.links[:1]:
        get = link.attributes.get
        words = words_of_element("a", get("class"), get("itemprop"))
        if not cues.AUTHOR_NAMES.isdisjoint(words) or cues.PROFILE_LINK.search(get("href") or ""):
            return True
    return is_named(block.box, cues.AUTHOR_NAMES) or bool(cues.AUTHOR_LABEL.match(block.text))


def _are_teasers(page: Outline, posts: list[Post]) -> bool:
    """The entries of a list have dates too, but each has a headline of its own, which links to another page."""
    headlines = set()
    for post in posts:
        first = post.body[0]
        for block in page.blocks[post.extent.start : first + bool(page.blocks[first].flags & HEADING)]:
            for link, text in block.links:
                is_long = len(text.encode()) >= _SHORTEST_HEADLINE and not has_a_date(text)
                if is_long and "#" not in (link.attributes.get("href") or ""):
                    headlines.add(text)
    return len(headlines) > 1 and 2 * len(headlines) > len(posts)
