"""What a reader process takes from a downloaded file."""

import hashlib

from sitecrawler.errors import cannot_write
from sitecrawler.extract.documents import DocumentText, has_text, read_document
from sitecrawler.policy.urls import digest


def digest_of_file(path: str) -> int:
    try:
        with open(path, "rb") as file:
            return digest(hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise cannot_write(path, error) from None


def text_of_file(path: str, extension: str) -> DocumentText:
    """The title, the text, and why there is none where there should be."""
    return read_document(path, extension) if has_text(extension) else DocumentText("", "", "")
