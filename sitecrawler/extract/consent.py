"""Questions about cookies: the words of their answers, and telling a page that has nothing else."""

import re
from collections.abc import Sequence

from sitecrawler.extract.blocks import DIALOG, FOOTER, HEADING, MARGINS, Block
from sitecrawler.extract.dom import Dom

# The browser runs these too, so they must be valid in JavaScript.
WORDS = {
    "cookies": r"cookie|куки|クッキー|쿠키|çerez|ciasteczk|eväste|kakor",
    "accept": (
        r"accept|agree|allow|consent|got it|understand|^ok(?:ay)?\b|^yes\b|akzept|zustimm|einverstanden|erlauben|acept"
        r"|accett|aceit|akkoord|godkänn|hyväksy|akceptuj|kabul|приня|соглас|同意|接受|允许|允許|許可|동의|허용"
    ),
    "refuse": (
        r"reject|decline|\bdeny|refus|disagree|(?:not|n.t) (?:accept|agree|consent|allow)|^no,? thanks"
        r"|without (?:accept|agree)|(?:only|just|strictly).{0,16}(?:necessary|essential|required)"
        r"|(?:necessary|essential|required).{0,12}only"
        r"|ablehnen|nur.{0,16}(?:notwendig|erforderlich|essen[zt]iell)|sans accepter|rechaz|solo.{0,16}nece[sc]|rifiut"
        r"|senza accettare|rejeit|recus|weiger|alleen.{0,12}noodzakelijk|avvisa|hylkää|odrzu|reddet|отклон|отказ"
        r"|拒绝|拒絕|不同意|不接受|[仅僅只].{0,4}必[要需]|拒否|同意しない|必須.{0,8}のみ|거부"
    ),
    "close": (
        r"^(?:[×✕✖✗x]|close|dismiss|schlie(?:ß|ss)en|fermer|cerrar|chiudi|fechar|sluiten|закрыть"
        r"|关闭|關閉|閉じる|닫기)$"
    ),
    "costs": r"subscri|\bpay|abonn|suscri|abbona|[€$£]",  # as in "Reject and subscribe"
}

_COOKIES, ACCEPTS = (re.compile(WORDS[name], re.I) for name in ("cookies", "accept"))
_MOST_BLOCKS = 60
_LONGEST_QUESTION = 2000  # characters
_LONGEST_ANSWER = 40
_MOST_LINKS = 8


def asks_about_cookies(dom: Dom, blocks: Sequence[Block]) -> bool:
    """Whether a page, apart from its menus, is a question about cookies and no more.

    A banner over a real page is none, however little that page has.
    """
    if len(blocks) > _MOST_BLOCKS:
        return False
    body = [block for block in blocks if not block.flags & MARGINS or block.flags & DIALOG]
    if len(text := " ".join([block.text for block in body])) > _LONGEST_QUESTION:
        return False
    if (
        not any(map(text.lower().__contains__, WORDS["cookies"].split("|")))
        or sum(len(block.links) for block in body) > _MOST_LINKS
    ):
        return False
    for control in dom.elements("button", "input", "a"):
        name = (control.attrs.get("value") or "") if control.tag == "input" else control.text().strip()
        if len(name) <= _LONGEST_ANSWER and ACCEPTS.search(name) and control.attrs.get("type") != "hidden":
            box = control.parent
            while box is not None and not _COOKIES.search(box.text().replace(name, "")):
                box = box.parent
            inside = {node.mem_id for node in box.traverse()} if box is not None else set()
            outside = [block for block in blocks if block.box.node.mem_id not in inside]
            has_menu = sum(len(block.links) for block in outside if not block.flags & FOOTER) > 1
            return bool(inside) and not has_menu and all(block.flags & (MARGINS | HEADING) for block in outside)
    return False
