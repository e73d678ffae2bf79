"""What a reply means: a page, a file, a redirect, or a failure that may pass."""

import re
from enum import StrEnum

from sitecrawler.policy.urls import path_of, target_of

REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
REFUSAL_STATUSES = frozenset({401, 403, 407})
REFUSES_ROBOTS = frozenset({401, 403, 429, 999})  # from such a host, a link's status cannot be had
GONE_STATUSES = frozenset({404, 410})
SHORT_PAGE = 2000  # characters; error, log-in and captcha pages have fewer

_MEDIA_TYPE = re.compile(r"\s*([\w.+-]+/[\w.+-]+)")
_PAGE_TYPES = frozenset({"text/html", "application/xhtml+xml", "text/plain", "text/markdown", ""})
_FILE_EXTENSIONS = frozenset(
    "7z aac apk avi avif bmp bz2 deb dmg doc docx eot epub exe flac flv gif gz ico iso jar jpeg jpg m4a m4v mkv mov "
    "mp3 mp4 mpeg mpg msi odp ods odt ogg otf pdf png ppt pptx psd rar rpm svg swf tar tgz tif tiff ttf wav webm "
    "webp whl wma wmv woff woff2 xls xlsx xz zip zst".split()
)
# Wikis and code hosts give a file's description page the file's name.
_PAGE_ABOUT_A_FILE = re.compile(r"/[^/]+(?::|%3A)[^/]+$|/blob/", re.I)
_LOG_IN = re.compile(r"log[-_]?[io]n|sign[-_]?in|captcha|challenge|/auth|/sso|passport|verify", re.I)


class Outcome(StrEnum):
    """The values are stored in jobs."""

    SAVED = "saved"
    REDIRECT = "redirect"
    FILE = "file"
    CHECKED = "checked"
    FAILED = "failed"


def media_type(content_type: str) -> str:
    """Empty if the header names no type, so that the content decides."""
    match = _MEDIA_TYPE.match(content_type.lower())
    return match[1] if match and "unknown" not in match[1] else ""


def is_page_type(media: str) -> bool:
    return media in _PAGE_TYPES


def may_hold_sitemap(media: str, url: str) -> bool:
    return media.endswith(("/xml", "rss+xml", "atom+xml", "rdf+xml", "gzip")) or bool(
        re.search(r"sitemap|\.(?:xml|gz|txt)$", target_of(url), re.I)
    )


def names_a_file(url: str) -> bool:
    """Whether the extension alone says that this is no page."""
    path = path_of(url)
    return path.rpartition(".")[2].lower() in _FILE_EXTENSIONS and not _PAGE_ABOUT_A_FILE.search(path)


def looks_like_log_in(url: str) -> bool:
    return bool(_LOG_IN.search(target_of(url)))
