"""Writing blocks as Markdown: CommonMark, with GitHub's tables and struck text."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from selectolax.lexbor import LexborNode

from sitecrawler.extract.blocks import (
    CALLOUT,
    CODE,
    HEADING,
    HEADING_TAGS,
    ITEM,
    QUOTE,
    ROW,
    Block,
    Box,
    Span,
    Style,
    is_callout,
)
from sitecrawler.extract.line import image_source, media_source
from sitecrawler.extract.links import absolute
from sitecrawler.extract.preformatted import language_of
from sitecrawler.extract.text import fold
from sitecrawler.urls.parts import folder_of

_DEEPEST = 20  # lists and quotes inside this many others are not indented further
_CONTAINED = ITEM | QUOTE | CALLOUT

Containers = tuple[Box, ...]  # the list items, definitions, quotes and callouts around a block, from the outside in

# An underscore inside a word, and a `*`, `~` or `<` between spaces, mean nothing in Markdown.
_MARKUP = re.compile(
    r"""[\\`\[\]*_~<&]
    (?: (?<=[`\[\]]) | (?<=[\\*~<])(?!\s) | (?<=\S[*~]) | (?<=^[*~])
      | (?<=&)(?=\#?\w+;) | (?<=_)(?![^\W_]) | (?<=_)(?<![^\W_]_) )""",
    re.VERBOSE,
)
_MAY_BE_MARKUP = re.compile(r"[\\`\[\]*_~<&]")
_LINE_START = re.compile(r"#{1,6}(?= |$)|[-+*:](?= |$)|>|[-=|:][-=|: ]*$|(\d{1,9})(?=[.)](?: |$))")
_UNSAFE_IN_URL = re.compile(r"[\s()<>\\`\x00-\x1f\x7f]")
_SCRIPT_SCHEMES = ("javascript:", "vbscript:", "data:")
_LONGEST_CACHED = 300
_DELIMITERS = {Style.STRONG: "**", Style.EMPHASIS: "*", Style.STRUCK: "~~", Style.MONOSPACE: "`"}
_LINK, _MONOSPACE = Style.LINK, Style.MONOSPACE  # looking up a member of an enum is slow


def write_markdown(blocks: Sequence[Block], base: str, encoding: str) -> str:
    writer = _BlockWriter(base, encoding)
    for table, group in groupby(blocks, key=_table_of):
        if table is None:
            for block in group:
                writer.add_block(block)
        else:
            writer.add_table(table, list(group))
    return "".join(writer.pieces)


class _BlockWriter:
    def __init__(self, base: str, encoding: str) -> None:
        self.pieces: list[str] = []
        self._inline = _InlineWriter(base, encoding)
        self._containers_of: dict[Box, Containers] = {}
        self._indents: dict[Box, str] = {}  # for the lines of each container that has started
        self._last: Box | None = None  # the box of what was written last
        self._last_containers: Containers = ()
        self._last_indent = ""

    def add_block(self, block: Block) -> None:
        box = block.box
        if block.flags & CODE:
            if block.text:
                fence = _fence_for(block.text, 3)
                self._add(box, f"{fence}{language_of(box)}\n{block.text}\n{fence}")
        elif not (text := self._inline.write(block)):
            return
        elif block.flags & HEADING:
            heading = _heading_around(box)
            text = re.sub(r"(?<!\S)(?=#+$)", r"\\", text) if text[-1] == "#" else text
            if heading is self._last:
                self.pieces.append(f" {text}")
            else:
                self._add(heading, f"{'#' * int(heading.tag[1])} {text}")
        elif block.follows_break and box is self._last:
            self.pieces.append(f"  \n{self._last_indent}{_escape_start(text)}")
        else:
            self._add(box, _escape_start(text), is_paragraph=True)

    def add_table(self, table: Box, rows: list[Block]) -> None:
        cells = [[self._cell(cell) for cell in row.cells] for row in rows]
        if len(rows) == 1:
            self._add(table, _escape_start(" ".join(filter(None, cells[0]))))
            return
        width = max(map(len, cells))
        cells[0] += [""] * (width - len(cells[0]))
        cells.insert(1, ["---"] * width)
        # Only the head must have every column. Filling up short rows is tidy, but a huge span would multiply the text.
        lines = [row + [""] * min(width - len(row), _DEEPEST) for row in cells]
        self._add(table, "\n".join(f"| {' | '.join(line)} |" for line in lines))

    def _cell(self, blocks: Sequence[Block]) -> str:
        lines = []
        for block in blocks:
            if text := self._inline.write(block):
                is_item = block.box.tag == "li" and not block.follows_break
                lines.append(f"{block.box.marker or '-'} {text}" if is_item else text)
        return "<br>".join(lines).replace("|", "\\|")

    def _add(self, box: Box, text: str, is_paragraph: bool = False) -> None:
        containers = self._containers(box) if box.flags & _CONTAINED else ()
        depth = len(containers)  # of those that have started already
        while depth and containers[depth - 1] not in self._indents:
            depth -= 1
        indent = opening = outer = self._indents[containers[depth - 1]] if depth else ""
        for level, container in enumerate(containers[depth:], depth):
            if container.tag == "dd":
                # Where definitions are not known, four spaces make code, and only a paragraph may follow the colon.
                step = "" if level and containers[level - 1].tag == "dd" else "  "
                opening += ": " if is_paragraph and container is containers[-1] else step
            else:
                opening += (mark := _opening(container))
                step = " " * (mark.index(" ") + 1) if container.tag == "li" else mark
            self._indents[container] = indent = indent + step
        if self.pieces:
            is_tight = depth < len(containers) and self._continues_list(containers[depth], opening)
            self.pieces.append("\n" if is_tight else f"\n{outer.rstrip()}\n")
        if indent and "\n" in text:
            first, *others = text.split("\n")
            text = "\n".join([first, *[indent + line if line else indent.rstrip() for line in others]])
        self.pieces.append(opening + text)
        self._last, self._last_containers, self._last_indent = box, containers, indent

    def _continues_list(self, container: Box, opening: str) -> bool:
        """Whether the block that starts this container needs no empty line before it."""
        if self._last is None or container.tag not in ("li", "dd"):
            return False
        if container.tag == "dd":
            return self._last.tag == "dt" and opening.endswith(": ")
        if container.parent in [each.parent for each in self._last_containers]:
            return True
        # A list may interrupt the paragraph of its parent item only with a bullet or the number 1.
        return self._last.tag == "li" and self._last in self._containers(container) and container.marker in ("", "1.")

    def _containers(self, box: Box) -> Containers:
        unknown = []
        ancestor: Box | None = box
        while ancestor is not None and ancestor.flags & _CONTAINED and ancestor not in self._containers_of:
            unknown.append(ancestor)
            ancestor = ancestor.parent
        containers = self._containers_of.get(ancestor, ()) if ancestor else ()
        for inner in reversed(unknown):
            if (inner.tag in ("li", "dd", "blockquote") or is_callout(inner)) and len(containers) < _DEEPEST:
                containers = (*containers, inner)
            self._containers_of[inner] = containers
        return containers


def _opening(container: Box) -> str:
    if container.tag != "li":
        return "> "
    # Markdown numbers its lists only with digits, so a letter follows a bullet.
    return (
        "- "
        if not container.marker
        else f"{container.marker} "
        if container.marker[0].isdigit()
        else f"- {container.marker} "
    )


def _table_of(block: Block) -> Box | None:
    return block.holder if block.flags & ROW else None


def _heading_around(box: Box) -> Box:
    while box.tag not in HEADING_TAGS and box.parent is not None:
        box = box.parent
    return box


class _InlineWriter:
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


def _escape_start(line: str) -> str:
    """Keep the start of a line from being read as a heading, a list, a quote or a rule."""
    if (match := _LINE_START.match(line)) is None:
        return line
    number = match[1] or ""
    return f"{number}\\{line[len(number) :]}"


def _fence_for(code: str, least: int) -> str:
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
    fence = _fence_for(text, 1)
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
