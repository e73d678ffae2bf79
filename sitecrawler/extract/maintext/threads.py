"""What is kept of a thread or a ticket: every post with its byline, and the ticket's fields."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import compress

from sitecrawler.extract.blocks import CODE, DIALOG, FOOTER, HEADING, NAV, ROW
from sitecrawler.extract.maintext import cues
from sitecrawler.extract.maintext.model import Prediction
from sitecrawler.extract.maintext.outline import Outline, is_dateline, is_mostly_links, is_named
from sitecrawler.extract.maintext.posts import Post, PostFinder

_FOR_A_REPLY = 0.03  # the least chance that keeps a short reply

# In bytes:
_SHORTEST_PASSAGE = 150
_LONGEST_ROW = 200
_LONGEST_LABEL = 60

_NO_FIELD = NAV | FOOTER | DIALOG | CODE
_FEWEST_PARAGRAPHS = 4
_FARTHEST_VALUE = 12  # blocks from its label


def complete_thread(page: Outline, prediction: Prediction, kept: list[bool]) -> None:
    """Keep the posts and a ticket's fields. On a page not known as a thread, the posts must prove to be its subject."""
    chances, kinds = prediction
    has_the_path = bool(cues.THREAD_PATH.search(page.path))
    is_thread = has_the_path or "forum" in kinds
    is_prose = not is_thread and bool(kinds & {"article", "documentation"})
    if is_prose and not _may_be_a_thread(page, kept):
        return
    fields = _ticket_fields(page, fewest=2 if has_the_path else 3) if is_thread or not kinds else []
    finder = PostFinder(page, chances)
    posts = finder.dated_series()
    if is_thread or fields:
        posts = posts or finder.signed_series()
        posts += list(finder.lone_posts(posts))
    elif not (_are_the_content(page, posts, kept) or (not kinds and _are_replies(page, posts))):
        if is_prose:
            return
        posts = []
    if posts:
        _keep_posts(page, posts, kept)
    else:
        _keep_short_replies(page, chances, kept)
    _drop_copies(page, kept)
    for at in set(fields).difference(*[range(post.extent.start, post.body[-1]) for post in posts]):
        kept[at] = True


def _may_be_a_thread(page: Outline, kept: list[bool]) -> bool:
    """A thread that passes for an article has next to nothing kept, or has dates between the kept blocks."""
    positions = list(compress(range(len(kept)), kept))
    return len(positions) < _FEWEST_PARAGRAPHS or any(
        is_dateline(page.blocks[at]) for at in range(positions[0] + 2, positions[-1]) if not kept[at]
    )


def _are_the_content(page: Outline, posts: Sequence[Post], kept: list[bool]) -> bool:
    inside = sum([page.sizes[at] for post in posts for at in post.body if kept[at]])
    return 2 * inside > sum(compress(page.sizes, kept))


def _are_replies(page: Outline, posts: Sequence[Post]) -> bool:
    """Whether they follow the title, and each has more in its byline than a bare date."""
    are_signed = all(len(post.byline) > 1 or page.blocks[post.byline[0]].links for post in posts)
    return bool(posts) and posts[0].extent.start > (page.title or 0) and are_signed


def _keep_posts(page: Outline, posts: Sequence[Post], kept: list[bool]) -> None:
    """Keep each byline and body. Drop short lines above the body, such as a rank, and any that several posts have."""
    copies = Counter([page.blocks[at].text for post in posts for at in post.extent])
    for post in posts:
        opening = page.blocks[post.body[0]].text[:_LONGEST_LABEL]
        for at in compress(post.extent, kept[post.extent.start : post.extent.stop]):
            block = page.blocks[at]
            if page.sizes[at] > _LONGEST_LABEL:
                # Some trackers hold the body a second time, as the source to edit.
                kept[at] = len(opening) < _LONGEST_LABEL or not block.text.startswith(opening)
            elif not (block.flags & HEADING and block.link_length):
                kept[at] = copies[block.text] == 1 and at > post.body[0]
        for at in (*post.byline, *post.body):
            kept[at] = True


def _keep_short_replies(page: Outline, chances: Sequence[float], kept: list[bool]) -> None:
    """Keep a short line in the same place as kept ones, such as a reply without a byline, or a price in a list."""
    parents: dict[int, set[object]] = defaultdict(set)  # of the kept blocks in each place
    for block in compress(page.blocks, kept):
        parents[block.box.place].add(block.box.parent)
    for at, block in enumerate(page.blocks):
        others = parents.get(block.box.place, ())
        if len(others) > 1 and block.box.parent not in others and not is_mostly_links(block):
            kept[at] = kept[at] or chances[at] >= _FOR_A_REPLY


def _drop_copies(page: Outline, kept: list[bool]) -> None:
    """Drop a passage that repeats in another place: it quotes an earlier post, or is a copy for narrow screens."""
    first_places: dict[str, int] = {}
    for at, block in enumerate(page.blocks):
        if kept[at] and page.sizes[at] >= _SHORTEST_PASSAGE and not block.flags & (CODE | ROW):
            kept[at] = first_places.setdefault(block.text, block.box.place) == block.box.place
            if not kept[at] and cues.QUOTING.search(page.blocks[at - 1].text):
                kept[at - 1] = False  # or else the reply would seem to be the quotation


def _ticket_fields(page: Outline, fewest: int) -> list[int]:
    """Return the positions of a ticket's fields, such as its status, if the page has so many of their labels."""
    found: dict[str, int] = {}
    for at, (block, size) in enumerate(zip(page.blocks, page.sizes, strict=True)):
        if size <= (_LONGEST_ROW if block.cells else _LONGEST_LABEL) and not block.flags & _NO_FIELD:
            for cell in block.text.split("\t"):
                if label := cues.TICKET_FIELD.match(cell):
                    found.setdefault(label[1].lower(), at)
    labels = set(found.values())
    if len(found) < fewest or len(labels) < 2:  # in one row, they head the columns of a list
        return []
    title = page.title or 0
    positions = [at for at in range(len(page.blocks))[title : title + 5] if cues.STATUS.fullmatch(page.blocks[at].text)]
    for at in labels:
        if page.blocks[at].cells:
            positions += page.extent(page.holders[at])
        elif not cues.TICKET_FIELD.fullmatch(page.blocks[at].text):
            positions.append(at)
        elif (value := _value_after(page, at)) is not None and value not in labels:
            positions += (at, value)
    return positions


def _value_after(page: Outline, label: int) -> int | None:
    """The value follows the label, or else the menu from which to choose another."""
    for at, box in enumerate(page.holders[label + 1 : label + _FARTHEST_VALUE], label + 1):
        if not is_named(box, cues.MENU_NAMES) and not is_named(box.parent or box, cues.MENU_NAMES):
            return at if page.sizes[at] <= _LONGEST_ROW else None
    return None
