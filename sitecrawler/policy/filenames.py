"""The name of a page's text file.

A name is a function of the URL alone, so it never changes and workers need not agree on it. Where the
URL cannot be read back from the name, `~` and the URL's key are added, which keeps names distinct.
"""

import re
import unicodedata
from base64 import b32encode

from sitecrawler.policy.urls import readable, target_of, url_key

LONGEST_NAME = 180

_LONGEST_PART_BYTES = 200
_UNSAFE = re.compile(r"[^\w.,=&+@()-]|^[.-]|\.$")
_DEVICE = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[\d¹²³])(?:\.|$)", re.I)


def text_file_name(url: str, key: int, extension: str) -> str:
    """A path relative to the job folder. `key` is the request's key in the job."""
    authority = url.split("/", 3)[2]
    host = authority.replace(":", "_") + ("_http" if url.startswith("http:") else "")
    path, *rest = re.split(r"([?#])", target_of(url), maxsplit=1)
    *folders, leaf = [host, *map(readable, path.split("/")[1:])]
    wanted = [*folders, (leaf or "index") + readable("".join(rest))]
    parts = [*(_folder(folder) for folder in wanted[:-1]), _part(wanted[-1])]
    stem = "/".join(["pages", *parts])
    exact = (
        parts == wanted
        and leaf != "index"
        and "_" not in authority
        and (stem.isascii() or stem == unicodedata.normalize("NFKC", stem.upper().casefold()))
        and stem == stem.lower()
        and not re.search(r"%[0-7]", path)
        and _length(stem) + len(extension) <= LONGEST_NAME
        and key == url_key(url)
    )
    if exact:
        return stem + extension
    ending = "~" + b32encode(key.to_bytes(8, signed=True)).decode().rstrip("=").lower() + extension
    while _length(stem) + len(ending) > LONGEST_NAME:
        stem = stem[: min(len(stem) - 1, LONGEST_NAME)]
    return stem + ending


def _part(text: str) -> str:
    part = _UNSAFE.sub("_", text.encode()[:_LONGEST_PART_BYTES].decode(errors="ignore")) or "_"
    return "_" + part if _DEVICE.match(part) else part


def _folder(text: str) -> str:
    """A folder must not take the name of a text file."""
    part = _part(text)
    return part + "_" if part.lower().endswith((".txt", ".md")) else part


def _length(name: str) -> int:
    """As Windows counts it."""
    return len(name.encode("utf-16-le")) // 2
