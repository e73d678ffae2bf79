"""A page's text, in each of the `text` modes. These functions change the tree that they are given."""

import re

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.extract.links import absolute

_UNSEEN_TAGS = (
    "script style template noscript iframe noembed noframes datalist audio video canvas title desc rp".split()
)
_BLOCK_TAGS = (
    "address article aside blockquote caption center dd details dialog dir div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol option p section summary table tr ul"
).split()
_BOX_TAGS = ("button", "select", "textarea", "text")
_HIDING_STYLE = re.compile(r"(?:^|;)\s*display\s*:\s*none", re.I)

# Layout is marked in the tree with control characters, so that lexbor joins the text and the folding of
# white space runs once over the whole page, in C.
_BREAK, _CELL = "\x01", "\x02"
_PROTECT = bytes.maketrans(b"\x01\n \t", b"\x03\x03\x04\x05")
_RESTORE = bytes.maketrans(b"\x01\x02\x03\x04\x05", b"\n\t\n \t")
_CONTROLS = bytes([0, *range(6, 9), *range(14, 32), 127])
_BREAKS = re.compile(rb"\x01[\x01\x02 ]+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")

# Past this size the main text is the whole text: finding it would take minutes.
_LONGEST_FOR_MAIN = 2_000_000


def fold(text: str) -> str:
    """One line, with no control characters."""
    return _CONTROL.sub("", " ".join(text.split()))


def plain(text: str) -> str:
    return _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def title_of(tree: LexborHTMLParser) -> str:
    for element in tree.tags("title"):
        if element.parent is not None and element.parent.tag in ("head", "body"):
            return fold(element.text())
    return ""


def remove_unseen(tree: LexborHTMLParser) -> None:
    body = tree.body
    if body is None:
        return
    for element in body.css("[hidden], [style*=none i], " + ", ".join(_UNSEEN_TAGS)):
        attributes = element.attrs
        hidden = "hidden" in attributes and attributes.get("hidden") != "until-found"
        unseen = element.tag in _UNSEEN_TAGS or hidden or _HIDING_STYLE.search(attributes.get("style") or "")
        # A body that is hidden is waiting for a script to show it.
        if unseen and element.tag != "body":
            element.decompose(recursive=False)


def visible_text(tree: LexborHTMLParser) -> str:
    """One line a block, with tabs between the cells of a row. Call `remove_unseen` first."""
    body = tree.body
    if body is None:
        return ""
    for element in tree.tags("br"):
        element.insert_before(_BREAK)
    for tag in _BLOCK_TAGS:
        for element in tree.tags(tag):
            element.insert_before(_BREAK)
            element.insert_after(_BREAK)
    for tag in ("td", "th"):
        for element in tree.tags(tag):
            element.insert_before(_CELL)
    for tag in _BOX_TAGS:
        for element in tree.tags(tag):
            element.insert_before(" ")
            element.insert_after(" ")
    for element in reversed(tree.tags("pre")):
        kept = element.text().strip("\n").encode().translate(_PROTECT).decode()
        element.insert_before(_BREAK + kept + _BREAK)
        element.decompose(recursive=False)
    text = b" ".join(body.text().encode().translate(None, _CONTROLS).replace(b"\xc2\xa0", b" ").split())
    text = _BREAKS.sub(b"\x01", text.replace(b" \x02", b"\x02").replace(b"\x02 ", b"\x02")).replace(b" \x01", b"\x01")
    return text.strip(b"\x01\x02 ").translate(_RESTORE).decode()


def main_text(html: str, url: str) -> str:
    """The page without its navigation and other boilerplate; empty if nothing stands out."""
    from trafilatura import extract

    if len(html) > _LONGEST_FOR_MAIN:
        return ""
    return plain(extract(html, url=url, fast=True, include_comments=False) or "")


def markdown(tree: LexborHTMLParser, base: str, encoding: str) -> str:
    """Call `remove_unseen` first."""
    from html_to_markdown import ConversionOptions, convert

    if tree.body is None:
        return ""
    for tag, name in (("a", "href"), ("img", "src")):
        for element in tree.tags(tag):
            if (href := element.attrs.get(name)) is None:
                continue
            url = absolute(href, base, encoding)
            if url.startswith(("javascript:", "vbscript:", "data:")):
                del element.attrs[name]
            else:
                element.attrs[name] = url
    for element in tree.tags("svg"):
        element.decompose(recursive=False)
    options = ConversionOptions(extract_metadata=False, autolinks=False)
    return plain(convert(tree.body.html or "", options).content or "").strip()
