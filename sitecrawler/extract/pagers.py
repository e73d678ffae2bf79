"""The words of pagers, and the signs in a page's HTML that only a browser can turn its pages.

A sign only makes the page a sample. Whether it has a pager is proved in the browser, by what a press gives.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import MARGINS, Block
from sitecrawler.extract.dates import without_dates
from sitecrawler.extract.dom import Dom

_AROUND = r"[\s\[\]()（）【】<>«»‹›→▶►▼↓⟩❯+.…\d]*"
_PAGE = r"page|[页頁]|ページ|페이지|seite|p[aá]gina|страниц|stron|sayfa|sida|trang|halaman|صفحة"
_NEXT = (
    r"(?:go to )?(?:the )?(?:next|older)(?: (?:page|\d+|posts|entries|results|items|articles|news))*|[下后後]一?[页頁]"
    r"|次へ|次の?(?:ページ|\d+件)へ?|다음(?: ?페이지)?"
    r"|weiter|vor|nächste(?: seite)?|(?:page )?suivante?|(?:página )?siguiente"
    r"|próxim[ao](?: página)?|seguinte|(?:pagina )?successiv[ao]|avanti"
    r"|volgende(?: pagina)?|nästa(?: sida)?|næste|neste"
    r"|seuraava|następna(?: strona)?|další|következő|sonraki(?: sayfa)?|далее|дальше|впер[её]д|следующая(?: страница)?"
    r"|наступна|التالي|الصفحة التالية|بعدی|הבא|अगला|ถัดไป|tiếp(?: theo)?|trang sau|selanjutnya|berikutnya"
)
_VAGUE = r"more|更多|もっと|mehr|plus|más|mais|meer|ещ[её]|weiter|vor|avanti|далее|дальше"  # these may lead anywhere
_MORE = (
    r"(?:(?:click|tap) to )?(?:load|show|see|view|get)(?: \d+)? (?:more|older|next)(?: \w+){0,2}|more(?: \w+)?"
    r"|(?:点击|點擊)?(?:加载|加載|载入|載入|查看|显示|顯示|展开|浏览)?更多.{0,4}"
    r"|(?:もっと|さらに|続きを).{0,4}|더 ?보기"
    r"|mehr(?: \S+){0,2}|weitere(?: \S+){1,2}|(?:voir|afficher|charger) plus(?: \S+){0,2}|plus d\S+(?: \S+)?"
    r"|(?:ver|cargar|mostrar|carregar) m(?:ás|ais)(?: \S+)?|(?:carica|mostra) altr[io]|(?:laad|toon) meer|meer laden"
    r"|visa fler|(?:pokaż|załaduj) więcej|daha fazla(?: \S+)?|(?:показать|загрузить) (?:ещ[её]|больше)|ещ[её]"
    r"|(?:عرض |تحميل )?المزيد|xem thêm|muat lebih banyak|ดูเพิ่มเติม"
)
# The browser runs these too, so they must be valid in JavaScript.
WORDS = {
    "next": rf"^{_AROUND}(?:{_NEXT}){_AROUND}$",
    "more": rf"^{_AROUND}(?:{_MORE}){_AROUND}$",
    "vague": rf"^{_AROUND}(?:{_VAGUE}){_AROUND}$",
    "page": _PAGE,
    "number": r"^[\[(第]?\s*\d{1,5}\s*[\])页頁]?$",
    "arrow": r"^(?:[>›»→▶►▸⟩❯〉＞≫]{1,2}|\.\.\.|…)$",
    "go": rf"^{_AROUND}(?:go(?: to page)?|ok|jump|los|ir|[确確]定|跳?[转轉]到?|前往|移動|이동|перейти){_AROUND}$",
    # The rest are for markup.
    "otherField": r"size|per.?page|limit|search|query|home.?page|搜索",
    "data": r"ajax|/api/|\.json|load[-_]?more",  # such an address is for a script, and is no page
    "pager": (
        r"pagin|pager|paging|laypage|(?:^|[^a-z])(?:pages|fenye)(?![a-z])"
        r"|page[-_]?(?:bar|nav|num|no|list|box|link|index|div)"
    ),
    "current": r"active|curr|select|this|(?:^|[^a-z])(?:on|cur|now)(?![a-z])",
    "state": r"active|current|select|open|first|last|odd|even|^(?:is|has)-|^alt|loading|loaded|hidden|visible|^show",
    "widget": r"carousel|swiper-(?:button|pagin)|slick-|slider|slideshow|owl-|calendar|date-?picker|lightbox|rating",
    "otherCommand": (
        r"\b(?:buy|order|pay|check ?out|cart|print|share|copy|log ?in|sign|register|download|export|apply|contact"
        r"|donate|back|top|prev\w*|first|last|less|search|refresh|shuffle|reply|report|submit|close|cancel|delete"
        r"|remove|clear|add|save|send|subscribe|follow|like|vote|edit|reset|mark)\b"
        r"|购|订|付|打印|分享|登录|注册|下载|导出|提交|返回|换一|举报|关|删|清空|搜索|赞|收藏|上一|首页|[尾末]页"
    ),
}

_NEXT_NAME, _MORE_NAME, _VAGUE_NAME = (re.compile(WORDS[name], re.I) for name in ("next", "more", "vague"))
_NUMBER, _ARROW, _SAYS_PAGE = (re.compile(WORDS[name], re.I) for name in ("number", "arrow", "page"))
_DATA, _OTHER_FIELD = (re.compile(WORDS[name], re.I) for name in ("data", "otherField"))
_PAGER, _WIDGET, _OTHER_COMMAND = (re.compile(WORDS[name], re.I) for name in ("pager", "widget", "otherCommand"))
# Each selector costs a walk through the page, so it is used only if the HTML has these bytes.
_SCRIPTED = {'a[href^="javascript:" i]': (b"cript:",), 'a[href="#"]': (b'="#"', b"='#'"), "[onclick]": (b"lick=",)}
_WRITES_A_PAGER = re.compile(
    r"(?:pag[ei](?!_?(?:view|track|load|ad|show|hide))|fenye)\w{0,20}(?:\.render)?\s*\(\s*[\d{]"
    r"|(?:count|total|current|cur)_?page|page_?(?:count|size|total)|document\.write.{0,200}(?:next|下一?页)"
)
_CALL_WITH_A_NUMBER = re.compile(r"\s*[\w.]+\(\s*\d[^()]*\)[\s;]*")
_SCROLLS = re.compile(r"IntersectionObserver|scroll(?:Height|Top|Y)")
_SENTINEL = re.compile(r"sentinel|infinite|load-?(?:more|er|ing)|spinner", re.I)
_MONTH_AND_DAY = re.compile(r"\d\d-\d\d")
_DIGITS = re.compile(r"\d+")
_ROW_TAGS = ("li", "tr", "div", "article", "dl", "dd", "a", "section")
_LONGEST_NAME = 30
_LONGEST_SCRIPT = 20_000  # that is searched
_FEWEST_ROWS, _MOST_ROWS = 3, 60  # that a list shows at first
_SHORTEST_ROW = 20  # bytes, on average. The entries of a menu are shorter
_LONGEST_TEASER = 400  # characters
_MOST_BLOCKS, _MOST_BLOCKS_OF_A_ROW = 600, 6


class PagerSigns(NamedTuple):
    kind: int = 0  # a hash of the signs, which the lists of one site share. It is 0 if there are none
    goes_on: bool = False  # a control says that there is a further page
    may_grow: bool = False  # there is no sign but a list that nothing follows, as one that grows when it is scrolled


def find_pager_signs(
    dom: Dom, blocks: Sequence[Block], empty: Sequence[LexborNode], *, has_scripts: bool
) -> PagerSigns:
    """`empty` are the page's empty containers."""
    if not has_scripts and not next(dom.elements("form"), None):
        return PagerSigns()
    signs = dict(_controls(dom)) or dict(_fields(dom))
    if has_scripts:
        signs |= dict.fromkeys([*_written(dom), *_places(empty), *_plain_words(dom)], False)
    if not signs:
        return PagerSigns(may_grow=has_scripts and _may_grow(dom, blocks, empty))
    return PagerSigns(crc32(" ".join(sorted(signs)).encode()), any(signs.values()))


def _controls(dom: Dom) -> Iterator[tuple[str, bool]]:
    """Yield a sign for each control that looks like a pager's and is no link, with whether it says so plainly."""
    buttons = [each for each in dom.elements("input") if each.attrs.get("type") in ("submit", "button", "image")]
    html, numbers = dom.tree.raw_html, []
    selector = ", ".join(each for each, marks in _SCRIPTED.items() if any(mark in html for mark in marks))
    for control in (*(dom.tree.css(selector) if selector else ()), *dom.elements("button"), *buttons):
        attributes = control.attributes
        text = (attributes.get("value") or "") if control.tag == "input" else " ".join(control.text().split())
        if len(text) > _LONGEST_NAME or _is_link(control):
            continue
        names = [text, *(attributes.get(name) or "" for name in ("aria-label", "title", "alt"))]
        markup = f"{attributes.get('class') or ''} {attributes.get('id') or ''}"
        is_worded = any(map(_is_worded, names))
        if _NUMBER.match(text):
            numbers.append(control)
        if is_worded or _ARROW.match(text) or "next" in markup.lower():
            is_plain = is_worded and not _VAGUE_NAME.match(text) and "disabled" not in attributes
            is_plain = is_plain and bool(_SAYS_PAGE.search(" ".join(names)) or _is_under_a_list(control, most_steps=12))
            if not (_WIDGET.search(markup) or "aria-haspopup" in attributes or _is_beside_links(control)):
                yield f"{control.tag} {_DIGITS.sub('', text)}", is_plain
        elif (
            text
            and control.parent
            and control.parent.tag != "li"
            and not _is_command(text)
            and _is_under_a_list(control)
        ):
            yield f"{control.tag} {_DIGITS.sub('', text)}", text.isdecimal()
    if len(numbers) > 1 and not _is_beside_links(numbers[0]):
        yield "numbers", _is_under_a_list(numbers[0], most_steps=12)


def _fields(dom: Dom) -> Iterator[tuple[str, bool]]:
    """The same for a menu of pages or a box for a page's number, on a page that has no link to the next."""
    for field in dom.elements("select", "input"):
        attributes, options = field.attributes, field.css("option") if field.tag == "select" else []
        if options:
            is_for_numbers = [_DIGITS.findall(each.text())[:1] for each in options[:2]] == [["1"], ["2"]]
        else:
            is_for_numbers = (attributes.get("type") or "text") in ("text", "number", "tel")
        markup = " ".join(attributes.get(name) or "" for name in ("name", "id", "class", "placeholder", "aria-label"))
        if not is_for_numbers or _OTHER_FIELD.search(markup):
            continue
        beside = [each.text()[:_LONGEST_NAME] for each in (field.prev, field.next, *options[:1]) if each is not None]
        if _SAYS_PAGE.search(f"{markup} {beside}") and _is_under_a_list(field, most_steps=12):
            if not _is_beside_links(field) and not any(_NEXT_NAME.match(a.text().strip()) for a in dom.elements("a")):
                yield field.tag or "", bool(options) and "selected" not in options[-1].attributes
            return


@lru_cache(maxsize=500)
def _is_worded(name: str) -> bool:
    return bool(_NEXT_NAME.match(name) or _MORE_NAME.match(name))


@lru_cache(maxsize=500)
def _is_command(name: str) -> bool:
    return bool(_OTHER_COMMAND.search(name))


def _is_link(control: LexborNode) -> bool:
    href = control.attrs.get("href") or "#"
    return not (href.startswith("#") or href[:11].lower() == "javascript:" or _DATA.search(href))


def _is_beside_links(control: LexborNode) -> bool:
    """A pager of links shows its current page, and "next" on the last one, as controls that do nothing."""
    box = control.parent
    if box is not None and box.tag in ("li", "span") and box.parent is not None:
        box = box.parent
    anchors = box.css("a[href]")[:_MOST_ROWS] if box is not None else []
    links = filter(_is_link, anchors)
    return any(_NUMBER.match(name := each.text().strip()) or _NEXT_NAME.match(name) for each in links)


def _is_under_a_list(node: LexborNode, most_steps: int = 1) -> bool:
    """Whether a list is among the elements just before this one, or before those that it stands first in."""
    for _ in range(most_steps + 3):
        before = node.prev
        while before is not None and (
            before.tag in ("script", "style")
            or (before.first_child is None and not (before.is_text_node and before.text().strip()))
        ):
            before = before.prev
        if before is not None:
            if (is_list := _is_list(before)) or not (most_steps := most_steps - 1):
                return is_list
            node = before
        elif node.parent is None or node.parent.tag in ("body", "header", "footer", "aside"):
            return False
        else:
            node = node.parent
    return False


def _is_list(node: LexborNode) -> bool:
    """Whether the element is a list, or ends with one."""
    for _ in range(4):
        if node.tag in ("nav", "header", "form") or not (children := list(node.iter())):
            return False
        tag, count = Counter(child.tag for child in children).most_common(1)[0]
        if tag in _ROW_TAGS and count >= _FEWEST_ROWS:
            rows = Counter((child.attrs.get("class") or " ").split(" ")[0] for child in children if child.tag == tag)
            is_even = tag in ("li", "tr") or rows.most_common(1)[0][1] >= count * 0.8
            if is_even:
                return tag == "tr" or len(node.text(strip=True).encode()) >= count * _SHORTEST_ROW
        node = children[-1]
    return False


def _written(dom: Dom) -> Iterator[str]:
    """Yield a sign for each script that seems to write a pager, or to wait for the end of a list."""
    for script in dom.elements("script"):
        if (code := script.text()[:_LONGEST_SCRIPT]) and "json" not in (script.attrs.get("type") or ""):
            sign, is_enough = _sign_in(code)
            if is_enough or (sign and _is_under_a_list(script, most_steps=2)):
                yield sign


@lru_cache(maxsize=64)  # most scripts are on every page of a site
def _sign_in(code: str) -> tuple[str, bool]:
    """Return what in a script suggests a pager, and whether it does so wherever the script stands."""
    if found := _WRITES_A_PAGER.search(code.lower()):
        return _DIGITS.sub("", found[0][:_LONGEST_NAME]), True
    is_sign = _CALL_WITH_A_NUMBER.fullmatch(code) or _SCROLLS.search(code)
    return code.partition("(")[0][:_LONGEST_NAME] if is_sign else "", False


def _places(empty: Sequence[LexborNode]) -> Iterator[str]:
    """Yield a sign for each empty container that is named for a pager."""
    for element in empty:
        names = f"{element.id or ''} {element.attrs.get('class') or ''}".lower()
        is_named = ("pag" in names or "fenye" in names) and (_PAGER.search(names) or _is_under_a_list(element))
        if is_named and not _WIDGET.search(names):
            yield _DIGITS.sub("", names)


def _plain_words(dom: Dom) -> Iterator[str]:
    """Yield a sign for each "Load more" or "下一页" that is neither a link nor a button. A script may listen to it."""
    if not any("src" in script.attrs or "click" in script.text() for script in dom.elements("script")):
        return
    for element in dom.elements("div", "ul", "table"):
        after = element.next
        after = after.next if after is not None and after.is_text_node else after
        if after is not None and after.tag in ("div", "span", "a") and (first := after.first_child) and not first.next:
            name = (first.text_content or "").strip()
            if len(name) <= _LONGEST_NAME and _is_worded(name) and "href" not in after.attrs:
                yield name


def _may_grow(dom: Dom, blocks: Sequence[Block], empty: Sequence[LexborNode]) -> bool:
    """Whether the page is mainly one list of records, which no link continues."""
    if len(blocks) > _MOST_BLOCKS or not any("src" in script.attrs for script in dom.elements("script")):
        return False
    if any(link.attrs.get("rel") == "next" for link in dom.elements("link")):
        return False
    if any(len(block.text) > _LONGEST_TEASER for block in blocks):
        return False
    body = [block for block in blocks if not block.flags & MARGINS]
    linked = [block for block in body if block.links and block.link_length * 2 > min(len(block.text), _LONGEST_NAME)]
    place, count = max(Counter(block.box.place for block in linked).items(), key=lambda pair: pair[1], default=(0, 0))
    if not _FEWEST_ROWS < count <= _MOST_ROWS:
        return False
    rows = [block for block in linked if block.box.place == place]
    holder, last = rows[0].box, blocks.index(rows[-1])
    while holder.parent is not None and holder.end <= last:
        holder = holder.parent
    listed = blocks[holder.start : holder.end]
    if len(listed) > _MOST_BLOCKS_OF_A_ROW * count or 3 * sum(len(block.text) for block in listed) < sum(
        len(block.text) for block in body
    ):
        return False
    if any(_NEXT_NAME.match(text) for block in blocks for _, text in block.links if len(text) < _LONGEST_NAME):
        return False
    has_handle = len(listed) == count and any(name == "id" or name.startswith("data-") for name in holder.attributes)
    has_sentinel = any(_SENTINEL.search(f"{each.id} {each.attrs.get('class')}") for each in empty)
    pictures = {image for block in listed for image in block.images}
    dated = [block for block in listed if _MONTH_AND_DAY.search(block.text) or without_dates(block.text)[1]]
    is_of_records = max(len(pictures), len(dated)) >= count
    leads_away = not (rows[0].links[0][0].attrs.get("href") or "#").startswith("#")
    return leads_away and (has_sentinel or is_of_records or has_handle)
