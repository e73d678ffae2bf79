"""Making one chapter's text from its pages: without its title, and without what the site repeats."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from sitecrawler.extract.splitting import Piece, blocks_in, heading_in, joined, letters_of, without_markup
from sitecrawler.outputs.diffs import shared_start
from sitecrawler.outputs.feeds.titles import without_page_mark, without_part_mark

_FEWEST_CHAPTERS = 4
_SHORTEST_LINE, _SHORTEST_WITHIN_A_LINE = 20, 40  # bytes, in which Chinese and English say about as much
_LONGEST_SENTENCE = 400  # characters
_MOST_SENTENCES = 500  # of each end of a sampled chapter
_LAST_LINES = 3
_OPENING_BLOCKS = 3
_SHORTEST_FRAME = 12  # characters; less is a closing brace or an ellipsis, which two parts share by chance
_IS_SENTENCE = re.compile(r"[，。！？]|[.!?][\"'”’)*\]]*$|\bwww\.\w|\w\.(?:com|net|org)\W*$")
_SENTENCE = re.compile(r"\S.*?(?:[.!?][\"'”’)]*(?= |$)|[。！？]+[”’」）]*|$)")
_MARKUP = re.compile(r"[*`\[\]]")


def blocks_of(text: str, markdown: bool) -> list[Piece]:
    return blocks_in(text) if markdown else [Piece("\n", line) for line in text.rstrip().split("\n")]


def site_sentences(chapters: Iterable[Sequence[str]], markdown: bool) -> list[str]:
    """Return the sentences that the site puts into its chapters, given the texts of some chapters' parts.

    Two thirds of the chapters have such a sentence, or it ends two thirds of the parts that go on in another.
    """
    in_chapters, at_breaks, count, breaks = Counter[str](), Counter[str](), 0, 0
    for parts in chapters:
        lines = [list(_prose_lines(blocks_of(part, markdown))) for part in parts]
        found = [each for part in lines for line in part for each in _sentences(line)]
        in_chapters.update({*found[:_MOST_SENTENCES], *found[-_MOST_SENTENCES:]})
        for part in lines[:-1]:
            at_breaks.update({each for line in part[-_LAST_LINES:] for each in _sentences(line)})
        count, breaks = count + 1, breaks + len(lines) - 1
    common = {
        sentence
        for counts, total in ((in_chapters, count), (at_breaks, breaks))
        for sentence, times in counts.items()
        if times >= _FEWEST_CHAPTERS and 3 * times >= 2 * total
    }
    return sorted(common, key=lambda sentence: (-len(sentence), sentence))


def _is_prose(block: str) -> bool:
    """Headings, code, tables and what is indented repeat for good reasons."""
    return not block.startswith(("#", "```", "~~~", "|", " ", "//", "/*")) and "\t" not in block and "\n " not in block


def _prose_lines(blocks: list[Piece]) -> Iterator[str]:
    return (line.strip() for _, block in blocks if _is_prose(block) for line in block.split("\n"))


def _sentences(line: str) -> Iterator[str]:
    if len(line) <= _LONGEST_SENTENCE and len(line.encode()) >= _SHORTEST_LINE and _IS_SENTENCE.search(line):
        yield line
    for each in _SENTENCE.findall(line):
        is_long = len(each) <= _LONGEST_SENTENCE and len(each.encode()) >= _SHORTEST_WITHIN_A_LINE
        if is_long and _IS_SENTENCE.search(each) and not _MARKUP.search(each):
            yield each


def without_sentences(blocks: list[Piece], sentences: Sequence[str], removed: set[str]) -> list[Piece]:
    """Add those that are taken out to `removed`. Where they are most of the page, they are its content, and stay."""
    kept, found = [], set[str]()
    for gap, text in blocks:
        if (here := [each for each in sentences if each in text]) and _is_prose(text):
            lines = (_without(line, here, found) for line in text.split("\n"))
            if not (text := "\n".join(line for line in lines if line.strip()).rstrip()):
                continue
        kept.append(Piece(gap, text))
    if not found or 2 * len(joined(kept)) < len(joined(blocks)):
        return blocks
    removed |= found
    return kept


def _without(line: str, sentences: Sequence[str], found: set[str]) -> str:
    if line.strip() in sentences:
        found.add(line.strip())
        return ""
    for sentence in set(sentences).intersection(_sentences(line)):
        found.add(sentence)
        line = re.sub(f"^{re.escape(sentence)} ?| ?{re.escape(sentence)}", "", line)
    return line


def without_title(blocks: list[Piece], titles: Collection[str], markdown: bool) -> list[Piece]:
    """Drop the title from the opening lines, or else where it first stands below the site's menus."""
    keys = {letters_of(cut(title)) for title in titles for cut in (without_page_mark, without_part_mark)} - {""}

    def is_title(text: str) -> bool:
        if len(text) > _LONGEST_SENTENCE or (text.endswith(("。", "”", '"')) and text not in titles):
            return False
        return letters_of(without_page_mark(without_markup(text.lstrip("# ")) if markdown else text)) in keys

    is_markup = ("```", "|", "- ") if markdown else ()
    opening, rest = blocks[:_OPENING_BLOCKS], blocks[_OPENING_BLOCKS:]
    kept = [each for each in opening if each.text.startswith(is_markup) or not is_title(each.text)]
    if len(kept) == len(opening):
        for at, (_, text) in enumerate(rest):
            if text[0] == "#" and is_title(text) if markdown else text in titles:
                del rest[at]
                break
    return kept + rest


def join_parts(parts: list[list[Piece]], markdown: bool) -> str:
    """What all parts begin or end with, such as a byline or the menus, is kept once."""
    first, last, blocks = parts[0], parts[-1], []
    for number, part in enumerate(parts):
        start = _shared(first, part) if number else 0
        end = _shared(last[::-1], part[start:][::-1]) if number < len(parts) - 1 else 0
        if own := part[start : len(part) - end]:
            blocks += [Piece("\n\n" if markdown else "\n", own[0].text), *own[1:]]
    return joined(_below_the_title(blocks) if markdown else blocks)


def _shared(one: list[Piece], other: list[Piece]) -> int:
    count = shared_start([text for _, text in one], [text for _, text in other])
    return count if len(joined(one[:count])) >= _SHORTEST_FRAME else 0


def _below_the_title(blocks: list[Piece]) -> list[Piece]:
    """The title is to be the only top heading."""
    if not any(text.startswith("# ") for _, text in blocks):
        return blocks
    return [
        Piece(gap, f"#{text}" if (heading := heading_in(text)) and heading[0] < 6 else text) for gap, text in blocks
    ]
