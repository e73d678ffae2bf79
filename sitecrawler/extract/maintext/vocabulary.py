"""The words by which the model knows an element and a block."""

import re
from itertools import pairwise
from urllib.parse import urlsplit

from sitecrawler.extract.dom import Dom

_WORD_OF_A_NAME = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_WORD = re.compile(r"[^\W\d_]+|[©|»>:?$€£%]")
_LONGEST_NAME = 200
_OPENING = 48  # characters

# The labelled pages are nearly all in English. These let the model read the same signs in Chinese.
_ENGLISH = {
    sign: word
    for word, signs in {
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
    for sign in signs.split()
}
_CHINESE_SIGN = re.compile("|".join(_ENGLISH))


def name_of(attributes: dict[str, str | None]) -> str:
    """Return what the page's author calls an element."""
    get = attributes.get
    return f"{get('class') or ''} {get('id') or ''} {get('role') or ''} {get('itemprop') or ''}"[-_LONGEST_NAME:]


def words_of_element(tag: str, name: str) -> list[str]:
    words = [word.lower() for word in _WORD_OF_A_NAME.findall(name)]
    return list(dict.fromkeys([f"<{tag}>", *words, *map("-".join, pairwise(words))]))


def words_of_page(url: str, dom: Dom) -> list[str]:
    """Return the signs of a page's kind in its address and its Open Graph type."""
    path = urlsplit(url).path.lower().strip("/")
    types = [meta.attrs.get("content") for meta in dom.elements("meta") if meta.attrs.get("property") == "og:type"]
    return [
        *[f"/{word}" for word in re.findall("[a-z]+", path)],
        f"folders:{path.count('/') if path else None}",
        f"hyphens:{min(path.count('-'), 5)}",
        f"type:{types[0] if types else None}",
    ]


def words_of_block(text: str) -> list[str]:
    """Boilerplate gives itself away in its first few words."""
    opening = text[:_OPENING]
    words = _WORD.findall(opening.lower())
    if not opening.isascii():
        words += [_ENGLISH[sign] for sign in _CHINESE_SIGN.findall(opening)]
    return words
