"""What a page says about the order of a site's pages: its next-page link, and the order in which it lists others."""

import re
from collections import Counter
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import HEADING_TAGS
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.page import Source
from sitecrawler.urls.parts import folder_of, resolve, url_key

_LISTS = ("ul", "ol", "dl", "table")
_HEADINGS = (*HEADING_TAGS, "dt")  # one that holds a link is an entry of a list
_LINKS_AND_BREAKS = ", ".join(["a[href]", *_HEADINGS, *_LISTS, "hr", "nav", "aside", "footer"])
_DEEPEST_LEVEL = 6
_LONGEST_LABEL = 120


def _label(words: str) -> re.Pattern[str]:
    """Match a link that says only these words, or these words and then a title: "Next: Chapter 2"."""
    return re.compile(rf"\W*(?:{words})(?!\(\))\s*(?:\W*$|[:：»›→>(（\n])", re.I)


# A chapter that has several pages links to both the next page and the next chapter, so the page comes first.
_NEXT = (
    _label(r"next\s*page|下一?[页頁]|次のページ"),
    _label(
        r"next(?:\s*(?:chapter|section|topic|part|post))?|下一?[章节節篇回话話]|次へ|次の[章話]|다음(?:\s*[화글])?"
        r"|weiter|nächste[sr]?(?: \w+)?|(?:page |chapitre )?suivante?|siguiente|próxim[oa]|avanti"
        r"|далее|следующая(?: \w+)?"
    ),
)
_PREVIOUS = _label(
    r"prev(?:ious)?(?:\s*\w+)?|上一?[页頁章节節篇回话話]|前へ|前の\w+|이전(?:\s*[화글])?"
    r"|zurück|vorherige[sr]?(?: \w+)?|(?:\w+ )?précédente?|anterior|indietro|назад|предыдущая(?: \w+)?"
)
_NEXT_NAME = re.compile(r"(?:^|[\s_-])next(?:$|[\s_-]|page|chapter|url)", re.I)


class Entry(NamedTuple):
    key: int
    list_length: int  # 1 for a link that is in no table of contents
    above: int | None  # in a nested list, the key of the entry that it is under


class Navigation(NamedTuple):
    next: int | None  # the key of the next page
    has_previous: bool
    listed: list[Entry]  # each linked URL once, in order


class _Link(NamedTuple):
    key: int
    group: int  # a heading or the start of a list begins a new group
    has_fragment: bool
    above: int | None


def read_navigation(packed: Source, dom: Dom, base: str) -> Navigation:
    own, folder = url_key(packed.url), folder_of(base)

    def key_of(href: str) -> int | None:
        href = href if "#/" in href or "#!" in href else href.partition("#")[0]
        key = _key(href, folder if href[:1].isalnum() or href[:1] in ("/", ".") else base, packed.encoding)
        return None if key == own else key

    links, group, has_previous = [], 0, False
    nexts: dict[int, int] = {}  # keys, by `_direction`
    levels: dict[int, int] = {}  # by element: how many lists within a list it is in
    outline: list[int | None] = []  # the last link at each level of the present list
    for element in [*dom.elements("link"), *dom.tree.css(_LINKS_AND_BREAKS)]:
        if element.tag not in ("a", "link"):
            if _starts_a_group(element, levels):
                group, outline = group + 1, []
            continue
        href = element.attrs.get("href") or ""
        key, level = key_of(href), levels.get(element.mem_id, 0) if levels else 0
        outline = [*[*outline, *[None] * level][:level], key]
        if key is not None:
            direction = _direction(element)
            has_previous |= direction == -1
            if direction is not None and direction >= 0:
                nexts.setdefault(direction, key)
            if element.tag == "a":
                links.append(_Link(key, group, "#" in href, outline[-2] if level else None))
    return Navigation(nexts[min(nexts)] if nexts else None, has_previous, _listed_order(links))


def _listed_order(links: list[_Link]) -> list[Entry]:
    """Of several links to one page, keep the one in the table of contents.

    A box of latest chapters, or a list of figures, only repeats pages that are listed elsewhere, and a figure is
    a fragment of its page. Where the markup shows no lists, the longest run of links without a repeat is the table.
    """
    members = {(each.group, each.key) for each in links}
    groups_of_page = Counter(key for _, key in members)
    sizes = Counter(group for group, _ in members)
    exclusive = Counter(group for group, key in members if groups_of_page[key] == 1)
    run = _longest_run([each.key for each in links])
    best: dict[int, tuple[bool, int, bool, int]] = {}
    for position, (key, group, has_fragment, _) in enumerate(links):
        weight = exclusive[group] if exclusive[group] * 4 > sizes[group] else 0
        # Among links to fragments, the first is to the start of the page.
        score = (not has_fragment, weight, position in run, -position if has_fragment else position)
        best[key] = max(score, best.get(key, score))
    chosen = (links[position] for position in sorted(abs(score[-1]) for score in best.values()))
    # An alphabetical index keeps coming back to the same pages, which a table of contents does not.
    visits = Counter(group for (group, _), _ in groupby((each.group, each.key) for each in links))
    lengths = {group: 1 if visits[group] > size * 1.25 else size for group, size in sizes.items()}
    return [Entry(each.key, 1 if each.has_fragment else lengths[each.group], each.above) for each in chosen]


def _starts_a_group(element: LexborNode, levels: dict[int, int]) -> bool:
    """For a list, this also notes the level of what is in it."""
    if element.tag in _HEADINGS:
        return element.css_first("a[href]") is None
    if element.tag not in _LISTS:
        return True
    is_outermost = element.mem_id not in levels
    level = 0 if is_outermost else levels[element.mem_id]
    if level < _DEEPEST_LEVEL:
        inner = level + (element.tag != "table")
        levels.update({each.mem_id: inner for each in element.css(", ".join(_LISTS)) if each.mem_id != element.mem_id})
        if level:
            levels.update({link.mem_id: level for link in element.css("a")})
    return is_outermost


def _longest_run(keys: list[int]) -> range:
    """Return the longest stretch in which no key repeats, except back to back. The last one wins a tie."""
    longest, start = range(0), 0
    last: dict[int, int] = {}
    for position, key in enumerate(keys):
        if key in last and last[key] != position - 1:
            start = max(start, last[key] + 1)
        last[key] = position
        if position + 1 - start >= len(longest):
            longest = range(start, position + 1)
    return longest


def _direction(link: LexborNode) -> int | None:
    """Return -1 for a link to the previous page, 0 to 3 for one to the next, or None. 0 is the surest."""
    attributes = link.attributes
    relations = (attributes.get("rel") or "").lower().split()
    if "next" in relations:
        return 1
    if "prev" in relations or "previous" in relations:
        return -1
    if link.tag != "a":
        return None
    label = link.text().strip() or attributes.get("aria-label") or attributes.get("title") or _alt_text(link)
    direction = _direction_of_label(label[:_LONGEST_LABEL])
    if direction is None and len(attributes) > 1:
        return 3 if _NEXT_NAME.search(f"{attributes.get('class')} {attributes.get('id')}") else None
    return direction


@lru_cache(maxsize=5000)
def _direction_of_label(label: str) -> int | None:
    return 0 if _NEXT[0].match(label) else 2 if _NEXT[1].match(label) else -1 if _PREVIOUS.match(label) else None


def _alt_text(link: LexborNode) -> str:
    image = link.css_first("img[alt]")
    return (image.attrs.get("alt") if image else None) or ""


@lru_cache(maxsize=5000)
def _key(href: str, base: str, encoding: str) -> int | None:
    url = resolve(href, base, encoding) if href else None
    return url_key(url) if url else None
