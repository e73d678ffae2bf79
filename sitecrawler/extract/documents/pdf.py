"""The text of a PDF file, through PDFium."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise

import pypdfium2 as pdfium
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from sitecrawler.extract.documents import NoTextError

# A font draws a radical and the character that it stands for with one glyph, and many programs then write the radical.
# Unicode's normal form mends the Kangxi radicals. The others are from its file EquivalentUnifiedIdeograph.txt.
_CHARACTER_OF = {
    code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0x2F00, 0x2FD6), *range(0xF900, 0xFB07))
} | str.maketrans(
    "⺟⺠⺩⺫⺶⺼⻁⻄⻅⻆⻉⻋⻏⻑⻓⻔⻗⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳",
    "母民王目羊肉虎西见角贝车邑長长门雨青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟",
)
# Thai, Japanese and Chinese, with their punctuation. They have no spaces, so a line may end inside a word.
_UNSPACED = re.compile("[\u0e01-\u0e5b\u3001-\u30ff\u3400-\u9fff\uff01-\uff60\U00020000-\U0003134f]")
_ENDS_SENTENCE = tuple("。！？：；")
_NARROW_COLUMN = 34  # in Latin letters


def read_pdf(path: str) -> Iterator[str]:
    """Yield the title, then the text of each page."""
    # Opened here because PDFium keeps a file that it refuses open, and Windows then cannot move it.
    with open(path, "rb") as file:
        try:
            document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
                raise NoTextError("encrypted: it needs a password") from error
            raise
        with closing(document):
            yield _title_of(document)
            found = False
            for page in document:
                with closing(page), closing(page.get_textpage()) as text_page:
                    text = text_page.get_text_range()
                found = found or bool(text.strip())
                yield unwrapped(text.translate(_CHARACTER_OF))
    if not found:
        raise NoTextError("scanned: its pages are pictures, with no text")


def unwrapped(text: str) -> str:
    """Join the lines that wrap in a script without spaces. A short line, as of a heading or a list, keeps its end."""
    if not _UNSPACED.search(text):
        return text
    lines = [line.rstrip() for line in text.splitlines()]
    widths = [len(line) + len(_UNSPACED.findall(line)) for line in lines]
    column, pieces = min(max(widths), _NARROW_COLUMN), []
    for (line, width), (following, next_width) in pairwise(zip([*lines, ""], [*widths, 0], strict=True)):
        is_full = width >= 0.7 * max(column, next_width) and not line.endswith(_ENDS_SENTENCE)
        pieces.append(line if is_full and _UNSPACED.match(line[-1]) and _UNSPACED.match(following) else f"{line}\n")
    return "".join(pieces)


def _title_of(document: pdfium.PdfDocument) -> str:
    try:
        return str(document.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return ""
