"""Writing the text of one block as Markdown, with its links, pictures and styles."""

import re
from collections.abc import Sequence
from functools import lru_cache

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import (
    CODE,
    Block,
    Span,
    Style,
)
from sitecrawler.extract.line import image_source, media_source
from sitecrawler.extract.links import absolute
from sitecrawler.extract.text import fold
from sitecrawler.urls.parts import folder_of

# An underscore inside a word, and a `*`, `~` or `<` between spaces, mean nothing in Markdown.
_MARKUP = re.compile(
    r"""[\\`\[\]*_~<&]
    (?: (?<=[`\[\]]) | (?<=[\\*~<])(?!\s) | (?<=\S[*~]) | (?<=^[*~])
      | (?<=&)(?=\#?\w+;) | (?<=_)(?![^\W_]) | (?<=_)(?<![^\W_]_) )""",
    re.VERBOSE,
)
_MAY_BE_MARKUP = re.compile(r"[\\`\[\]*_~<&]")
_UNSAFE_IN_URL = re.compile(r"[\s()<>\\`\x00-\x1f\x7f]")
_SCRIPT_SCHEMES = ("javascript:", "vbscript:", "data:")
_LONGEST_CACHED = 300
_DELIMITERS = {Style.STRONG: "**", Style.EMPHASIS: "*", Style.STRUCK: "~~", Style.MONOSPACE: "`"}
_LINK, _MONOSPACE = Style.LINK, Style.MONOSPACE  # looking up a member of an enum is slow


class InlineWriter:
    def __init__(self, base: str, encoding: str) -> None:
        self._base, self._folder, self._encoding = base, folder_of(base), encoding

    def write(self, block: Block) -> str:
        if block.flags & CODE:
            return _monospace(fold(block.text))
        if not block.spans:
            return escape(block.text)
        raw = block.parts
        parts = list(map(escape, raw)) if _MAY_BE_MARKUP.search(block.text) else list(raw)
        last: Span | None = None
        # Inner spans come first. Each puts all its text, with its markup, into the first of its parts.
        for span in block.spans:
            start, end, style, node = span
            text = parts[start] if end == start + 1 else "".join(parts[start:end])
            if style is _LINK or style in _DELIMITERS:
                if not (core := text.strip()):
                    continue
                if style is _LINK:
                    core = self._link(core, node, parts, start)
                elif style is _MONOSPACE:
                    core = self._code(core, span, last, raw)
                else:
                    core = _emphasised(core, _DELIMITERS[style], text, parts, start, end)
                if last and last[1] == start and last[2] is style and style is not _LINK and not text[0].isspace():
                    parts[last[0]], core = _merged(parts[last[0]], core, _DELIMITERS[style])
                text = " " * text[0].isspace() + core + " " * text[-1].isspace()
            else:
                text = self._embedded(style, node, raw[start])
            parts[start], last = text, span
            if end > start + 1:
                parts[start + 1 : end] = [""] * (end - start - 1)
        return fold("".join(parts))

    def _link(self, text: str, node: LexborNode, parts: list[str], start: int) -> str:
        if not (url := self._url(node.attrs.get("href") or "")):
            return text
        if start and parts[before := _last_filled(parts, start)].endswith("!"):
            parts[before] = parts[before][:-1] + "\\!"  # or else the link would be an image
        return f"[{text}]({url})"

    def _code(self, text: str, span: Span, inner: Span | None, raw: Sequence[str]) -> str:
        """Markup means nothing inside code, so a link there goes around it instead."""
        start, end = span[:2]
        code = _monospace(fold("".join(raw[start:end])))
        if inner is None or inner[0] < start or "](" not in text:
            return code
        if inner[2] is _LINK and "".join(raw[inner[0] : inner[1]]).strip() == "".join(raw[start:end]).strip():
            return f"[{code}]({url})" if code and (url := self._url(inner[3].attrs.get("href") or "")) else text
        return text

    def _embedded(self, style: Style, node: LexborNode, text: str) -> str:
        if style is Style.FORMULA:
            # TeX ignores these spaces, and they keep a reader without formulas from seeing a tag or a link.
            return fold(text) and f"${fold(text).replace('<', '< ').replace('](', '] (').replace('`', '‘')}$"
        if style is Style.CHECKBOX:
            return text
        if style is Style.MEDIA:
            return (url := self._url(media_source(node))) and f"[{node.tag}]({url})"
        alt, url = escape(fold(node.attrs.get("alt") or "")), self._url(image_source(node))
        return f"![{alt}]({url})" if url else alt and f" {alt} "

    def _url(self, href: str) -> str:
        """Return the absolute address, or nothing for a script or embedded data."""
        target, _, fragment = href.strip().partition("#")
        if len(target) > _LONGEST_CACHED:
            url = _safe_url(target, self._base, self._encoding)
        else:
            is_path = target[:1] in ("/", ".") or (
                target[:1].isalnum() and not target.endswith(":") and ":?" not in target
            )
            url = _safe_url_cached(target, self._folder if is_path else self._base, self._encoding)
        return f"{url}#{_UNSAFE_IN_URL.sub(_percent_encode, fragment)}" if url and fragment else url


def fence_for(code: str, least: int) -> str:
    longest = max(map(len, re.findall("`+", code))) if "`" in code else 0
    return "`" * max(least, longest + 1)


def escape(text: str) -> str:
    return _MARKUP.sub(_with_backslash, text)


def _with_backslash(match: re.Match[str]) -> str:
    return "\\" + match[0]


def _safe_url(href: str, base: str, encoding: str) -> str:
    url = absolute(href, base, encoding)
    return "" if fold(url).lower().startswith(_SCRIPT_SCHEMES) else _UNSAFE_IN_URL.sub(_percent_encode, url)


_safe_url_cached = lru_cache(maxsize=5000)(_safe_url)


def _percent_encode(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode())


def _monospace(text: str) -> str:
    if "`" not in text:
        return text and f"`{text}`"
    fence = fence_for(text, 1)
    return f"{fence} {text} {fence}"


def _last_filled(parts: Sequence[str], end: int) -> int:
    while end > 1 and not parts[end - 1]:
        end -= 1
    return end - 1


def _emphasised(core: str, delimiter: str, text: str, parts: Sequence[str], start: int, end: int) -> str:
    """Add the delimiters, unless CommonMark would ignore one: between a letter outside and punctuation inside."""
    if not core[0].isalnum():
        if start and not text[0].isspace() and parts[_last_filled(parts, start)][-1:].isalnum():
            return core
        if not any(map(str.isalnum, core)):
            return core
    if not core[-1].isalnum() and not text[-1].isspace() and "".join(parts[end : end + 3])[:1].isalnum():
        return core
    return f"{delimiter}{core}{delimiter}"


def _merged(left: str, right: str, delimiter: str) -> tuple[str, str]:
    """Make one run of two that touch and have one style, since their delimiters would cancel each other."""
    if not (left.endswith(delimiter) and right.startswith(delimiter)) or left.endswith(f"\\{delimiter}"):
        return left, right
    if "``" in left or "``" in right:
        return left, f" {right}"
    return left[: -len(delimiter)], right[len(delimiter) :]
