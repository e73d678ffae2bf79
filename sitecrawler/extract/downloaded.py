"""What a reader process takes from a downloaded file."""

import hashlib

from sitecrawler.errors import cannot_write
from sitecrawler.policy.urls import digest


def digest_of_file(path: str) -> int:
    try:
        with open(path, "rb") as file:
            return digest(hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise cannot_write(path, error) from None


def text_of_file(path: str, extension: str) -> tuple[str, str, str]:
    """The title, the text, and why there is none where there should be."""
    from sitecrawler.extract.documents import has_text, read_document

    if not has_text(extension):
        return "", "", ""
    title, text, problem = read_document(path, extension)
    return title or "", text or "", problem or ""
