"""One block's text as inline Markdown, in which only the page's own links and styles are markup."""

import re
from collections.abc import Sequence

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import CODE, Block, Style
from sitecrawler.extract.inline import image_source, media_source
from sitecrawler.extract.links import absolute
from sitecrawler.extract.text import fold

# An underscore inside a word, and a sign with a space on each side, mean nothing in Markdown.
_MARKUP = re.compile(
    r"""[\\`\[\]*_~<&]
    (?: (?<=[`\[\]]) | (?<=[\\*~<])(?!\s) | (?<=\S[*~]) | (?<=^[*~])
      | (?<=&)(?=\#?\w+;) | (?<=_)(?![^\W_]) | (?<=_)(?<![^\W_]_) )""",
    re.VERBOSE,
)
_LINE_START = re.compile(r"#{1,6}(?= |$)|[-+*:](?= |$)|>|[-=|:][-=|: ]*$|(\d{1,9})(?=[.)](?: |$))")
_UNSAFE_IN_URL = re.compile(r"[\s()<>\\\x00-\x1f\x7f]")
_SCRIPT_SCHEMES = ("javascript:", "vbscript:", "data:")
_SIGNS = {Style.STRONG: "**", Style.EMPHASIS: "*", Style.STRUCK: "~~"}


class InlineWriter:
    def __init__(self, base: str, encoding: str) -> None:
        self._base, self._encoding = base, encoding
        self._urls: dict[str, str] = {}

    def write(self, block: Block) -> str:
        if block.flags & CODE:
            return _monospace(fold(block.text))
        if not block.spans:
            return _escape(block.text)
        raw = block.parts
        parts = list(map(_escape, raw))
        monospaced = {start: end for start, end, style, _ in block.spans if style is Style.MONOSPACE}
        ended: dict[tuple[int, Style], int] = {}  # where the closing sign is, of a style that ends at a part
        # Inner spans come first. Each puts its markup into the first and last of its parts.
        for start, end, style, node in block.spans:
            if style is Style.PICTURE:
                parts[start] = self._image(node)
                continue
            if style is Style.MEDIA:
                parts[start] = (url := self._url(media_source(node))) and f"[{node.tag}]({url})"
                continue
            text = "".join(parts[start:end])
            if not (core := text.strip()):
                continue
            if style is Style.LINK:
                url = self._url(node.attrs.get("href") or "")
                if monospaced and any(first <= start and end <= last for first, last in monospaced.items()):
                    core = core if "`" in core else _monospace(fold("".join(raw[start:end])))
                core = f"[{core}]({url})" if url else core
                if start and parts[start - 1].endswith("!"):
                    parts[start - 1] = parts[start - 1][:-1] + "\\!"
            elif style is Style.MONOSPACE:
                if "](" in core and "](" not in "".join(raw[start:end]):
                    continue  # a link inside code would not be one
                core = _monospace(fold("".join(raw[start:end])))
            elif style is Style.FORMULA:
                core = f"${raw[start].strip().replace('<', '< ').replace('](', '] (')}$"
            else:
                core = _emphasised(core, _SIGNS[style], _outside(raw, start, end, text))
            sign = "`" if style is Style.MONOSPACE else _SIGNS.get(style)
            if sign and not text[0].isspace() and (before := ended.get((start, style))) is not None:
                parts[before], core = _merged(parts[before], core, sign)
            ended[end, style] = start
            parts[start:end] = [" " * text[0].isspace() + core + " " * text[-1].isspace(), *[""] * (end - start - 1)]
        return fold("".join(parts))

    def _image(self, node: LexborNode) -> str:
        alt, url = _escape(fold(node.attrs.get("alt") or "")), self._url(image_source(node))
        return f"![{alt}]({url})" if url else alt and f" {alt} "

    def _url(self, href: str) -> str:
        """Return the absolute address, or nothing for a script or embedded data."""
        target, sign, fragment = href.partition("#")
        if target not in self._urls:
            url = absolute(target, self._base, self._encoding)
            self._urls[target] = "" if url.strip().lower().startswith(_SCRIPT_SCHEMES) else url
        url = self._urls[target]
        return url and _UNSAFE_IN_URL.sub(_percent_encode, url + sign + fragment.strip())


def escape_start(line: str) -> str:
    """Keep the start of a line from being read as a heading, a list, a quote or a rule."""
    match = _LINE_START.match(line)
    return line if match is None else f"{match[1] or ''}\\{line[len(match[1] or '') :]}"


def fence_for(code: str, least: int) -> str:
    longest = max(map(len, re.findall("`+", code))) if "`" in code else 0
    return "`" * max(least, longest + 1)


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text) if _MARKUP.search(text) else text


def _percent_encode(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode())


def _monospace(text: str) -> str:
    if "`" not in text:
        return text and f"`{text}`"
    fence = fence_for(text, 1)
    return f"{fence} {text} {fence}"


def _outside(raw: Sequence[str], start: int, end: int, text: str) -> tuple[str, str]:
    """Return the characters on each side of a span's signs."""
    before = "" if text[0].isspace() or not start else raw[start - 1][-1:]
    return before, "" if text[-1].isspace() or end >= len(raw) else raw[end][:1]


def _emphasised(text: str, sign: str, outside: tuple[str, str]) -> str:
    """CommonMark ignores a sign that stands between a letter outside and punctuation inside, so none is written."""
    if (outside[0].isalnum() and not text[0].isalnum()) or (outside[1].isalnum() and not text[-1].isalnum()):
        return text
    return f"{sign}{text}{sign}" if any(map(str.isalnum, text)) else text


def _merged(left: str, right: str, sign: str) -> tuple[str, str]:
    """Make one run of two that touch and have one style, since their signs would cancel each other."""
    if left.endswith(sign) and right.startswith(sign) and "``" not in left + right:
        return left[: -len(sign)], right[len(sign) :]
    return left, right
