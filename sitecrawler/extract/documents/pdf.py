"""The text of a PDF file, through PDFium."""

from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from sitecrawler.extract.documents.limits import NoTextError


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
                yield text
    if not found:
        raise NoTextError("scanned: its pages are pictures, with no text")


def _title_of(document: pdfium.PdfDocument) -> str:
    try:
        return str(document.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return ""
