"""Turning a chapter's Markdown into XHTML that an EPUB may hold."""

import re
from collections.abc import Callable
from html import escape, unescape

import pyromark

_OPTIONS = pyromark.Options
_MARKDOWN = pyromark.Markdown(
    options=_OPTIONS.ENABLE_TABLES | _OPTIONS.ENABLE_STRIKETHROUGH | _OPTIONS.ENABLE_DEFINITION_LIST
)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
# The parser would pass tags through. With this character after it, a `<` starts none, and code is not harmed.
_NO_TAG = "\uffff"
_TAG_START = re.compile(r"<(?!br>)|(?<![^\s>])(?<![^\s>]>)<")  # all but the `<br>` between the lines of a cell
_PICTURE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
_LINK = re.compile(r'<a href="([^"]*)"[^>]*>(.*?)</a>', re.DOTALL)


def text_for_xml(text: str) -> str:
    return escape(_NOT_IN_XML.sub("", text))


def to_xhtml(markdown: str, link: Callable[[str], str | None], picture: Callable[[str], str | None]) -> str:
    """The functions give the address to write for a link's or a picture's. With None only its text is kept."""

    def with_picture(match: re.Match[str]) -> str:
        source = picture(unescape(match[1]))
        return f'<img src="{source}" alt="{match[2]}"/>' if source else match[2]

    def with_link(match: re.Match[str]) -> str:
        target = link(match[1])
        return f'<a href="{target}">{match[2]}</a>' if target and match[2] else match[2]

    html = _MARKDOWN.html(_TAG_START.sub(f"<{_NO_TAG}", markdown) if "<" in markdown else markdown)
    html = _NOT_IN_XML.sub("", html.replace("<br>", "<br/>"))
    return _LINK.sub(with_link, _PICTURE.sub(with_picture, html))
