"""The names of a page's text file, of a downloaded file, and of their copies in the mirror.

A name is a function of one URL and its response, so workers need not agree on it. Where the
URL cannot be read back from the name, `~` and the URL's key are added, which keeps names distinct.
"""

import os
import re
import unicodedata
from base64 import b32encode
from functools import lru_cache

from sitecrawler.urls.files import extension_of, extensions_of_type, is_file_name
from sitecrawler.urls.parts import path_of, readable, target_of, url_key

LONGEST_NAME = 180

_LONGEST_PART_BYTES = 200
_UNSAFE = re.compile(r"[^\w.,=&+@()-]|^[.-]|\.$")
_TEXT_FILE = re.compile(r"\.(?:txt|md)$", re.I)
_ANY_FILE = re.compile(r"\.\d*[a-z][a-z\d]*$", re.I)
_SCRIPT_EXTENSIONS = frozenset("php asp aspx ashx jsp do action cgi cfm pl htm html".split())
_ACTS_WHEN_LISTED = frozenset({"lnk", "url", "scf", "ini"})  # Windows acts on these when their folder is only opened
_END_OF_PATH = re.compile(r"([?#])")
_ESCAPED_ASCII = re.compile(r"%[0-7]")
_DEVICE = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[\d¹²³])(?:\.|$)", re.I)


def text_file_name(url: str, key: int, extension: str) -> str:
    """Return a text file's path in the job folder. `key` is the request's key in the job."""
    return _name("pages", url, key, extension)


def download_name(url: str, key: int, sent_name: str, media_type: str, found: str = "") -> str:
    """Return a download's path in the job folder.

    If the URL names no file, the extension comes from `sent_name`, which is the name in Content-Disposition, or else
    from `found`, which is what the content shows, or else from the media type.
    """
    own, sent = extension_of(path_of(url)), extension_of(sent_name)
    if found not in ("", "zip"):  # many formats are ZIP archives, under extensions of their own
        own, sent = (each if is_file_name(f".{each}") else "" for each in (own, sent))
    if own and own not in _SCRIPT_EXTENSIONS and (not sent or sent == own):
        return _name("files", url, key, _ending(own), strip=len(own) + 1)
    extension = sent or found or next(iter(extensions_of_type(media_type)), "bin")
    return _name("files", url, key, _ending(extension), leaf=sent_name[: -len(sent) - 1] if sent else sent_name)


def mirror_names(url: str, key: int, extension: str) -> tuple[str, str]:
    """Return two paths for a URL's copy in the job folder: the site's own, and one that no other URL can have.

    Scripts find their files by the site's names. Folders are in lower case, since Windows would merge those that
    differ only in case.
    """
    path, *rest = _END_OF_PATH.split(target_of(url), maxsplit=1)
    *folders, last = map(readable, path.split("/")[1:])
    leaf = (last.removesuffix(extension) or "index") + (readable("".join(rest)) if extension.startswith(".htm") else "")
    folders = [_folder(_host_of(url), _TEXT_FILE), *(_folder(caseless(folder), _ANY_FILE) for folder in folders)]
    stem = "/".join(["mirror", *folders, safe_name(leaf)])
    unique = _with_key(stem, key, extension)
    return stem + extension if _length(stem + extension) <= LONGEST_NAME else unique, unique


def caseless(name: str) -> str:
    """Return one spelling for all names that Windows or macOS takes for the same."""
    return unicodedata.normalize("NFKC", name.upper().casefold()).lower()


def path_in(folder: str, name: str) -> str:
    """Return the path of a text file, a download or a file of the mirror."""
    if not name.startswith(("pages/", "files/", "mirror/")) or "/../" in name or "\\" in name:
        raise OSError("the name leads out of the job folder")
    return long_path(f"{folder}/{name}")


def long_path(path: str) -> str:
    """On Windows, the form of a path that lifts the limit of 260 characters."""
    if os.name == "nt" and len(path := os.path.abspath(path)) >= 248 and not path.startswith("\\\\?"):
        return "\\\\?\\UNC" + path[1:] if path.startswith("\\\\") else "\\\\?\\" + path
    return path


def _ending(extension: str) -> str:
    is_safe = extension not in _ACTS_WHEN_LISTED and not extension.isdecimal()
    return f".{extension}" if is_safe else f".{extension}.bin"


def _name(root: str, url: str, key: int, extension: str, *, strip: int = 0, leaf: str = "") -> str:
    """`strip` characters are taken off the path's last part, or `leaf` stands in its place."""
    authority, host = url.split("/", 3)[2], _host_of(url)
    path, *rest = _END_OF_PATH.split(target_of(url), maxsplit=1)
    *folders, last = map(readable, path[: len(path) - strip].split("/")[1:])
    wanted = [host, *folders, (last or "index") + readable("".join(rest))]
    taken = _TEXT_FILE if root == "pages" else _ANY_FILE
    parts = [_folder(host, _TEXT_FILE), *(_folder(folder, taken) for folder in folders), safe_name(leaf or wanted[-1])]
    stem = "/".join([root, *parts])
    exact = (
        parts == wanted
        and last != "index"
        and (root == "pages" or (not rest and path.endswith(extension)))
        and "_" not in authority
        and (stem.isascii() or stem == unicodedata.normalize("NFKC", stem.upper().casefold()))
        and stem == stem.lower()
        and not _ESCAPED_ASCII.search(path)
        and _length(stem) + len(extension) <= LONGEST_NAME
        and key == url_key(url)
    )
    return stem + extension if exact else _with_key(stem, key, extension)


def _host_of(url: str) -> str:
    return url.split("/", 3)[2].replace(":", "_") + ("_http" if url.startswith("http:") else "")


def _with_key(stem: str, key: int, extension: str) -> str:
    ending = "~" + b32encode(key.to_bytes(8, signed=True)).decode().rstrip("=").lower() + extension
    while _length(stem) + len(ending) > LONGEST_NAME:
        stem = stem[: min(len(stem) - 1, LONGEST_NAME)]
    return stem + ending


def safe_name(text: str) -> str:
    """One part of a path, which every system accepts."""
    part = _UNSAFE.sub("_", text.encode()[:_LONGEST_PART_BYTES].decode(errors="ignore")) or "_"
    return "_" + part if _DEVICE.match(part) else part


@lru_cache(maxsize=256)
def _folder(text: str, taken: re.Pattern[str]) -> str:
    """A folder must not take the name of a file."""
    part = safe_name(text)
    return part + "_" if taken.search(part) else part


def _length(name: str) -> int:
    """As Windows counts it."""
    return len(name.encode("utf-16-le")) // 2
