"""The addresses in a style sheet, a `<style>` element or a `style` attribute."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import tinycss2

from sitecrawler.extract.page import decode_body

_CHARSET = re.compile(rb'@charset "([\w-]+)"')
_TAKE_STRINGS = ("url", "image-set", "-webkit-image-set")
_MARK = "\0"  # the tokenizer replaces any that the text has


class CssUrl(NamedTuple):
    address: str
    statement: str  # the name of its property, or `@import`


def decode_asset(body: bytes, encoding: str) -> str:
    """Return a style sheet's or a script's text. `encoding` is its header's, or else its page's.

    A page's tag may say that it is UTF-8 instead. Then it is valid as that, and any other reading has more characters.
    """
    declared = _CHARSET.match(body)
    text = decode_body(body, declared[1].decode() if declared else encoding)
    try:
        return min(text, body.decode("utf-8-sig"), key=len)
    except UnicodeDecodeError:
        return text


def split_css(css: str) -> tuple[str | CssUrl, ...]:
    """Return the text in parts, with each address as one. Each stands between double quotes."""
    lower = css.lower()  # a pattern that ignores case takes twenty times as long
    return _split(css) if "url(" in lower or "@import" in lower or "image-set(" in lower else (css,)


@lru_cache(maxsize=16)  # pages repeat their template's `<style>`
def _split(css: str) -> tuple[str | CssUrl, ...]:
    tokens = tinycss2.parse_component_value_list(css)
    urls = list(_mark_urls(tokens))
    first, *rest = tinycss2.serialize(tokens).split(_MARK)
    return (first, *(part for pair in zip(urls, rest, strict=True) for part in pair))


def _mark_urls(tokens: list[Any], statement: str = "", function: str = "") -> Iterator[CssUrl]:
    """Yield each address that names another file, and put `_MARK` in its place."""
    for token in tokens:
        if token.type in ("ident", "at-keyword"):
            statement = statement or "@" * (token.type == "at-keyword") + token.lower_value
        elif token.type == "{} block":
            yield from _mark_urls(token.content)
            statement = ""
        elif token == ";":
            statement = ""
        elif statement.startswith("@") and statement != "@import":
            continue  # in `@namespace` and `@supports` a URL is only a name
        elif token.type == "function":
            yield from _mark_urls(token.arguments, statement, token.lower_name)
        elif token.type in ("url", "string") and names_another_file(token.value):
            if token.type == "url":
                token.representation = f'url("{_MARK}")'
            elif function in _TAKE_STRINGS or (statement == "@import" and not function):
                token.representation = f'"{_MARK}"'
            else:
                continue
            yield CssUrl(token.value.strip(), statement)


def names_another_file(address: str) -> bool:
    """Not if it is empty, a place in the same document, the data itself, or a blank that a script is to fill."""
    start = address.lstrip()[:5].lower()
    return start[:1] not in ("", "#") and start != "data:" and "{{" not in address and "${" not in address
