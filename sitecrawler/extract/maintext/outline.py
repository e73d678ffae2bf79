"""A page as the model sees it: its blocks of text, their groups, its title, and the words that have weights."""

import re
from collections.abc import Sequence
from itertools import accumulate, compress, pairwise
from urllib.parse import urlsplit

from sitecrawler.extract.blocks import (
    ARTICLE,
    CONTROL,
    FOOTER,
    HEADER,
    HEADING,
    MAIN,
    MARGINS,
    NAV,
    TOP_HEADING,
    Block,
    Box,
)
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.layout import TextLayout
from sitecrawler.extract.text import title_of

_TERM = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_TITLE_SEPARATOR = re.compile(r" [-–—·»] |[|_]")
_LONGEST_TITLE = 250
_LEAST_BESIDE_MENUS = 200  # characters

_WORD_OF_A_NAME = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_WORD = re.compile(r"[^\W\d_]+|[©|»>:?$€£%]")
_LONGEST_NAME = 200
_OPENING = 48  # characters

# The labelled pages are nearly all in English. These let the model read the same cues in Chinese.
_ENGLISH = {
    chinese: word
    for word, translations in {
        "copyright": "版权 版權 转载 轉載 ICP 备案",
        "disclaimer": "声明 聲明 免责",
        "previous": "上一篇 上一页 上一頁 上一条",
        "next": "下一篇 下一页 下一頁 下一条",
        "related": "相关 相關 推荐 推薦 猜你 热门 熱門 排行",
        "share": "分享 收藏 打印 点赞",
        "reply": "回复 回覆 举报 只看 楼主",
        "comments": "评论 評論",
        "posted": "发表于 發表於 发布 来源 來源 作者 编辑 責編 责编",
        "views": "浏览 阅读 点击",
        "login": "登录 登錄 注册",
        "subscribe": "关注 扫码 二维码 下载",
        "tags": "标签 標籤 关键词",
        "home": "首页 首頁 当前位置 返回",
        "joined": "积分 帖子 威望 金币",
    }.items()
    for chinese in translations.split()
}
_CHINESE_WORD = re.compile("|".join(_ENGLISH))


class Group:
    """Two or more blocks in one element, from `start` up to `end`. Wrappers around the same blocks are one group."""

    __slots__ = ("box", "end", "number", "parent", "start")

    def __init__(self, number: int, start: int, end: int, box: Box, parent: int) -> None:
        self.number, self.start, self.end, self.box = number, start, end, box
        self.parent = parent  # its number; the whole page is number 0, and its own parent


class Outline:
    """The page must have text. `blocks` has those that may be content, and positions count only these."""

    def __init__(self, layout: TextLayout, dom: Dom, url: str) -> None:
        boxes, blocks = layout.boxes, layout.blocks
        self.kind_words = _words_of_page(url, dom)
        self.is_candidate = _candidates(blocks)  # for each block of the layout
        self.blocks = list(compress(blocks, self.is_candidate))
        positions = running_sums(self.is_candidate)
        self.after_image = {positions[number] for number, block in enumerate(blocks) if not block.text}
        self.boxes = [box for box in boxes if positions[box.end] > positions[box.start]]
        # In UTF-8 a Chinese character weighs about as much as the part of an English word that says the same.
        self.encoded = [block.text.encode() for block in self.blocks]
        self.sizes = list(map(len, self.encoded))

        self.groups = [Group(0, 0, len(self.blocks), boxes[0], 0)]
        group_of: dict[Box | None, Group] = {None: self.groups[0]}
        for box in self.boxes:
            group, start, end = group_of[box.parent], positions[box.start], positions[box.end]
            if end - start == group.end - group.start:
                group.box = box
            elif end - start > 1:
                group = Group(len(self.groups), start, end, box, group.number)
                self.groups.append(group)
            group_of[box] = group
        self.holders = [block.holder if block.cells else block.box for block in self.blocks]
        self.group_of_block = [group_of[box] for box in self.holders]
        title = title_of(dom)
        self.site_name = _site_name(title)
        self.title = _find_title(self.blocks, title.lower(), self.site_name)


def _candidates(blocks: Sequence[Block]) -> list[bool]:
    """Return whether each block may be content.

    A third of a page's blocks are options and menu links, which are content only if nothing else is.
    """
    candidates = [
        block.link_length < len(block.text) - 1
        if block.flags & (NAV | FOOTER)
        else bool(block.text) and block.box.tag != "option"
        for block in blocks
    ]
    if sum([len(block.text) for block in compress(blocks, candidates)]) < _LEAST_BESIDE_MENUS:
        return [bool(block.text) for block in blocks]
    return candidates


def _site_name(title: str) -> str:
    """Most titles end with the name of the site."""
    parts = _TITLE_SEPARATOR.split(title.lower())
    return parts[-1].strip() if len(parts) > 1 else ""


def _find_title(blocks: Sequence[Block], title: str, site_name: str) -> int | None:
    """Return the position of the block that names the page: one like its `<title>`, or else its first `h1`."""
    terms = set(_TERM.findall(title))
    best, best_score = None, 0.0
    for position, block in enumerate(blocks):
        text, flags = block.text, block.flags
        if len(text) > _LONGEST_TITLE or flags & CONTROL:
            continue
        if not (flags & HEADING or (3 * len(text) > len(title) and not block.link_length and text.lower() in title)):
            continue
        own = set(_TERM.findall(text.lower()))
        shared = len(own & terms)
        score = shared * shared / (len(own) * len(terms)) if shared else 0.0
        if flags & TOP_HEADING:
            score += 0.15 if block.link_length else 0.5  # a linked one is often the site's name
        elif 4 * shared < 3 * len(own) or score < 0.2:
            continue
        elif not flags & HEADING:
            score *= 0.6
        is_in_site_header = flags & (HEADER | MAIN | ARTICLE) == HEADER
        if flags & MARGINS & ~HEADER or (is_in_site_header and text.lower() == site_name):
            score *= 0.3
        if score > best_score:
            best, best_score = position, score
    return best


def element_name(attributes: dict[str, str | None]) -> str:
    """Return what the page's author calls an element."""
    get = attributes.get
    return f"{get('class') or ''} {get('id') or ''} {get('role') or ''} {get('itemprop') or ''}"[-_LONGEST_NAME:]


def words_of_element(tag: str, name: str) -> list[str]:
    words = [word.lower() for word in _WORD_OF_A_NAME.findall(name)]
    return list(dict.fromkeys([f"<{tag}>", *words, *map("-".join, pairwise(words))]))


def _words_of_page(url: str, dom: Dom) -> list[str]:
    """Return the words in a page's URL and Open Graph type that suggest its kind."""
    path = urlsplit(url).path.lower().strip("/")
    types = [meta.attrs.get("content") for meta in dom.elements("meta") if meta.attrs.get("property") == "og:type"]
    return [
        *[f"/{word}" for word in re.findall("[a-z]+", path)],
        f"folders:{path.count('/') if path else None}",
        f"hyphens:{min(path.count('-'), 5)}",
        f"type:{types[0] if types else None}",
    ]


def words_of_block(text: str) -> list[str]:
    """Return a block's first few words, which are enough to recognise boilerplate."""
    opening = text[:_OPENING]
    words = _WORD.findall(opening.lower())
    if not opening.isascii():
        words += [_ENGLISH[chinese] for chinese in _CHINESE_WORD.findall(opening)]
    return words


def running_sums(values: Sequence[int]) -> list[int]:
    """Return sums such that the values from `start` up to `end` add up to `sums[end] - sums[start]`."""
    return [0, *accumulate(values)]
