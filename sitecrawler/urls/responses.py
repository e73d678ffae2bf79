"""What a reply means: a page, a file, a redirect, or a failure that may pass."""

import re
from enum import StrEnum
from urllib.parse import unquote

from sitecrawler.urls.parts import path_of, target_of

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

# These match a whole part of a URL, whose words are parted by spaces.
_LOG_IN_WORD = r"(?:[a-z]*(?:login|captcha)|log in|log ?on|sign ?[io]n|sso)"
_WHOSE = r"(?:wp|user|member|customer|client|account|admin|staff|auth|do)s?"
_LOG_IN = re.compile(rf"(?:{_WHOSE} )?{_LOG_IN_WORD}(?: ?(?:page|form|required))?")
# Among other words, and in these spellings, it may be an article's subject. Then the URL must say where to return to.
_LOG_IN_OR_SUBJECT = re.compile(
    rf"\b(?:{_LOG_IN_WORD}|o?auth2?|authori[sz]e|authenticat(?:e|ion)|passport|challenge|verify)\b"
)
_RETURN_ADDRESS = re.compile(r"[?&][^=&]+=(?:/|https?:/)")
_BARE_LOG_IN = re.compile(r"/auth/?$|.*/sessions?/new/?$", re.I)
_PART = re.compile(r"(?:^|[/=:])([\w-]+)(?:\.\w+)?(?=[/?&;#:]|$)")
_WORD_BREAK = re.compile(r"[-_]+|(?<=[a-z])(?=[A-Z])")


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
    """Whether this is the usual address of a log-in page or a captcha: not `/author/ann` or `/login-troubles`."""
    target = unquote(target_of(url))
    if _BARE_LOG_IN.match(path_of(url)) or any(map(_LOG_IN.fullmatch, _parts(target))):
        return True
    return bool(_RETURN_ADDRESS.search(target)) and any(map(_LOG_IN_OR_SUBJECT.search, _parts(path_of(url))))


def _parts(target: str) -> list[str]:
    """The words of each segment of a path or a route, and of each parameter's value, without extensions."""
    return [_WORD_BREAK.sub(" ", part).strip().lower() for part in _PART.findall(target)]
