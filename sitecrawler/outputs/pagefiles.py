"""The text files under `pages/`. Reader processes import this, so it needs no database."""

import os

from sitecrawler.errors import cannot_write
from sitecrawler.extract.page import unpack


def write_text_files(folder: str, texts: list[tuple[str, bytes]]) -> None:
    """Write packed texts under their names."""
    for name, packed in texts:
        write_text_file(folder, name, unpack(packed))


def write_text_file(folder: str, name: str, text: bytes) -> None:
    try:
        path = _path(folder, name)
        try:
            _write(path, text)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            _write(path, text)
    except OSError as error:
        raise cannot_write(os.path.join(folder, name), error) from None


def read_text_file(folder: str, name: str) -> bytes | None:
    try:
        with open(_path(folder, name), "rb") as file:
            return file.read()
    except OSError:
        return None


def text_file_size(folder: str, name: str) -> int:
    try:
        return os.stat(_path(folder, name)).st_size
    except OSError:
        return -1


def _path(folder: str, name: str) -> str:
    if not name.startswith("pages/") or "/../" in name or "\\" in name:
        raise OSError("the name leads out of the job folder")
    path = f"{folder}/{name}"
    if os.name == "nt" and len(path := os.path.abspath(path)) >= 248 and not path.startswith("\\\\?"):
        # This form lifts the limit of 260 characters.
        return "\\\\?\\UNC" + path[1:] if path.startswith("\\\\") else "\\\\?\\" + path
    return path


def _write(path: str, text: bytes) -> None:
    with open(path, "wb") as file:
        file.write(text)
