"""The dates that a page shows for itself, in a `<time>` element or a dateline."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import ASIDE, CODE, DIALOG, HEADING, ITEM, NAV, ROW, TOP_HEADING, Block
from sitecrawler.extract.dates import iso_date
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.hidden import find_hidden
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.nodes import outwards
from sitecrawler.extract.text import fold, title_of

_LABEL = re.compile(
    r"(?P<modified>\b(?:updated|modified|edited|revised)\b|更新|修改|修订)"
    r"|(?P<published>\b(?:published|posted|created)\b|(?:^|[|·•] ?)date ?:|发[布表稿]|發[布佈表]|公開|投稿"
    r"|(?<![\u4e00-\u9fff])(?:时间|時間|日期))",
    re.I,
)
_OF_OTHERS = re.compile(r"comment(?!s?-(?:open|closed))|related|recommend|latest-|recent|sidebar|navigation", re.I)
_MAY_HAVE_A_DATE = re.compile(r"(?:19|20)\d\d")
_LONGEST_LINE, _LONGEST_BARE_LINE = 200, 100  # characters
_BEFORE_THE_TITLE, _AFTER_THE_TITLE = 2, 6  # blocks


class _Dateline(NamedTuple):
    column: str  # `published` or `modified`
    date: str
    is_marked: bool  # it has a label such as "Posted", or is a `<time>`
    block: Block
    position: int  # of its block


def dates_shown(dom: Dom, language: str) -> dict[str, str]:
    """Return `published` and `modified`, as far as the page shows them. A list's dates are those of other pages."""
    blocks = TextLayout(find_hidden(dom), "").add(dom.tree.tags("body")[:1]).blocks
    title = _title_index(blocks, title_of(dom))
    lines = [line for line in _datelines(dom, blocks, language) if not _is_of_another(line.block, blocks, title)]
    places = Counter(place for place, _ in {(line.block.box.place, line.block) for line in lines})
    dates: dict[str, str] = {}
    for line in sorted(lines, key=lambda line: (not line.is_marked, abs(line.position - title))):
        is_by_the_title = title >= 0 and -_BEFORE_THE_TITLE <= line.position - title <= _AFTER_THE_TITLE
        is_in_a_list = places[line.block.box.place] > 2
        if not is_in_a_list and (line.is_marked or (is_by_the_title and not line.block.flags & ROW)):
            dates.setdefault(line.column, line.date)
    return dates


def _title_index(blocks: list[Block], title: str) -> int:
    """Return the block that repeats most of the page's title, or else its top heading. -1 if there is none."""

    def rank(index: int) -> tuple[int, int]:
        block = blocks[index]
        repeats = len(block.text.encode()) > 8 and block.text in title and not block.flags & NAV
        return (len(block.text), block.flags & (HEADING | TOP_HEADING)) if repeats else (0, block.flags & TOP_HEADING)

    best = max(range(len(blocks)), key=rank, default=-1)
    return best if best >= 0 and any(rank(best)) else -1


def _datelines(dom: Dom, blocks: list[Block], language: str) -> Iterator[_Dateline]:
    boxes = {block.box.node.mem_id: index for index, block in reversed(list(enumerate(blocks)))}
    for element in dom.elements("time"):
        date = iso_date(element.attrs.get("datetime") or element.text(), language)
        index = next((boxes[each.mem_id] for each in outwards(element) if each.mem_id in boxes), None)
        if date and index is not None and len(blocks[index].text) < _LONGEST_LINE:
            yield _Dateline(_column_of(element, blocks[index].text), date, True, blocks[index], index)
    for index, block in enumerate(blocks):
        if len(text := block.text) >= _LONGEST_LINE or block.flags & CODE or not _MAY_HAVE_A_DATE.search(text):
            continue
        if index and len(blocks[index - 1].text) < 20 and _LABEL.match(blocks[index - 1].text):
            text = f"{blocks[index - 1].text} {text}"
        labelled = [(label, iso_date(text[label.end() :][:45], language)) for label in _LABEL.finditer(text)]
        yield from (_Dateline(label.lastgroup or "", date, True, block, index) for label, date in labelled if date)
        is_bare = len(text) < _LONGEST_BARE_LINE and not block.flags & HEADING and not re.search("[^.][.。!?]$", text)
        if is_bare and not any(date for _, date in labelled) and (date := iso_date(text, language)):
            yield _Dateline("published", date, False, block, index)


def _column_of(time: LexborNode, line: str) -> str:
    """Return `published` or `modified` for a `<time>`, by its class or by the label before it in its line."""
    names = " ".join(each.attrs.get("class") or "" for each in islice(outwards(time), 2))
    if "published" in (time.attrs.get("class") or ""):
        return "published"
    labels = [label.lastgroup for label in _LABEL.finditer(line.partition(fold(time.text()) or "\n")[0])]
    return (labels[-1] or "") if labels else "modified" if re.search("updated|modified", names) else "published"


def _is_of_another(block: Block, blocks: list[Block], title: int) -> bool:
    """Whether a line lies in a margin, or in a comment or an entry of a list that the page's title is not in."""
    box = block.box
    while box.parent is not None and not box.start <= title < box.end:
        names = f"{box.attributes.get('class')} {box.attributes.get('id')}"
        if box.flags & ~box.parent.flags & (NAV | ASIDE | DIALOG) or _OF_OTHERS.search(names):
            return True
        # An entry has a link to its own page as its title. An item of a byline may be a linked date.
        linked = (each for each in blocks[box.start : box.end][:8] if each.link_length > 3)
        if (
            box.tag in ("article", "li")
            and (title >= 0 or box.tag == "li")
            and any(each.flags & HEADING or _is_a_title_link(each) for each in linked)
        ):
            return True
        box = box.parent
    return False


def _is_a_title_link(block: Block) -> bool:
    return bool(block.flags & ITEM) and any(len(text.encode()) > 15 and not iso_date(text) for _, text in block.links)
