"""A page's text, in each of the `text` modes. These functions change the tree that they are given."""

import re

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.links import absolute

_UNSEEN_TAGS = (
    "script style template noscript iframe noembed noframes datalist audio video canvas title desc rp".split()
)
_BLOCK_TAGS = (
    "address article aside blockquote caption center dd details dialog dir div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol option p section summary table ul"
).split()
_HIDING_STYLE = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.I)

# Layout is marked in the tree with control characters, so that lexbor joins the text and the folding of
# white space runs once over the whole page, in C.
_BREAK, _CELL = "\x01", "\x02"
_LAYOUT = (
    (_BLOCK_TAGS, _BREAK, _BREAK),
    (("br", "tr"), _BREAK, ""),
    (("td", "th"), _CELL, ""),
    (("button", "select", "textarea", "text"), " ", " "),
)
_PROTECT = bytes.maketrans(b"\x01\n \t", b"\x03\x03\x04\x05")
_RESTORE = bytes.maketrans(b"\x02\x03\x04\x05", b"\t\n \t")
_TO_SPACE = bytes.maketrans(b"\t\n\x0b\x0c\r", b"     ")
_CONTROLS = bytes([0, *range(6, 9), *range(14, 32), 127])
_SPACES = re.compile(rb"  +")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\ufffe\uffff]")

# Past this size the main text is the whole text: finding it would take minutes.
_LONGEST_FOR_MAIN = 2_000_000


def fold(text: str) -> str:
    """One line, with no control characters."""
    return _CONTROL.sub("", " ".join(text.split()))


def plain(text: str) -> str:
    return _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def title_of(dom: Dom) -> str:
    for element in dom.elements("title"):
        if element.parent is not None and element.parent.tag in ("head", "body"):
            return fold(element.text())
    return ""


def remove_unseen(dom: Dom) -> None:
    for element in dom.elements(*_UNSEEN_TAGS):
        element.decompose(recursive=False)
    for element in dom.tree.css("[hidden], [style*=display i][style*=none i]"):
        attributes = element.attrs
        hidden = "hidden" in attributes and attributes.get("hidden") != "until-found"
        # A hidden body is waiting for a script to show it.
        if (hidden or _HIDING_STYLE.search(attributes.get("style") or "")) and element.tag not in ("html", "body"):
            element.decompose(recursive=False)


def visible_text(dom: Dom) -> str:
    """One line a block, with tabs between the cells of a row. Call `remove_unseen` first."""
    body = dom.tree.body
    if body is None:
        return ""
    for tags, before, after in _LAYOUT:
        for element in dom.elements(*tags):
            if element.parent is not None:
                element.insert_before(before)
                if after:
                    element.insert_after(after)
    for element in reversed([element for element in dom.elements("pre") if element.parent is not None]):
        kept = element.text().strip("\n").encode().translate(_PROTECT).decode()
        element.insert_before(_BREAK + kept + _BREAK)
        element.decompose(recursive=False)
    spaced = body.text().replace("\xa0", " ").replace("\xad", "")  # a soft hyphen would split its word
    text = _SPACES.sub(b" ", spaced.encode().translate(_TO_SPACE, _CONTROLS))
    if b"\x02" in text:
        text = b"\x02".join(map(bytes.strip, text.split(b"\x02")))
    text = b"\n".join([line for part in text.split(b"\x01") if (line := part.lstrip(b"\x02 ").rstrip())])
    return text.rstrip(b"\x02").translate(_RESTORE).decode().replace("\ufffe", "").replace("\uffff", "")


def main_text(html: str, url: str) -> str:
    """The page without its navigation and other boilerplate; empty if nothing stands out."""
    from trafilatura import extract

    if len(html) > _LONGEST_FOR_MAIN:
        return ""
    return plain(extract(html, url=url, fast=True, include_comments=False) or "")


def markdown(dom: Dom, base: str, encoding: str) -> str:
    """Call `remove_unseen` first."""
    from html_to_markdown import ConversionOptions, convert

    if dom.tree.body is None:
        return ""
    for tag, name in (("a", "href"), ("img", "src")):
        for element in dom.elements(tag):
            if (href := element.attrs.get(name)) is None:
                continue
            url = absolute(href, base, encoding)
            if url.startswith(("javascript:", "vbscript:", "data:")):
                del element.attrs[name]
            else:
                element.attrs[name] = url
    for element in dom.elements("svg"):
        element.decompose(recursive=False)
    options = ConversionOptions(extract_metadata=False, autolinks=False)
    return plain(convert(dom.tree.body.html or "", options).content or "").strip()
