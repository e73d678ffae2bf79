"""Resolving URLs as a browser does, taking them apart, and telling when two of them name one page.

Every function but `resolve` takes a URL that `resolve` returned.
"""

import re
import string
from collections import Counter
from collections.abc import Container
from hashlib import blake2b
from urllib.parse import quote, unquote

from ada_url import join_url

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_NEEDS_NORMALISING = re.compile(r"[%?;#(]")
_USERINFO = re.compile(r"(?<=://)[^/]*@")
# The report's page runs `SESSION_IN_PATH` and `VISIT_PARAMETER` too, so they must be valid in JavaScript.
# The session IDs that PHP, Java and ASP.NET make: one run of letters and digits, of one of their lengths.
_SESSION_ID = r"(?=[a-z]*\d)(?=\d*[a-z])(?:[\da-z]{26}|[\da-z]{32})"
SESSION_IN_PATH = re.compile(
    rf";(?:jsessionid|phpsessid)=[^/;]*|;sid={_SESSION_ID}(?![^/;])|/\((?:[a-z]\([\w-]{{20,}}\))+\)(?=/)", re.I
)
# Names such as `sid` and `spm` also number real things, so they count only with the value of a session or a tracker.
VISIT_PARAMETER = re.compile(
    r"(?:utm_(?:source|medium|campaign|term|content|id|name|reader|referrer|source_platform|creative_format)"
    r"|gclid|dclid|fbclid|[gw]braid|msclkid|yclid|ttclid|twclid|igshid|mc_[ce]id|_ga|_gl|_hsenc|_hsmi|mkt_tok"
    r"|phpsessid|jsessionid|aspsessionid\w*|asp\.net_sessionid|cftoken|oscsid|zenid)(?:=|$)"
    r"|spm=\w+(?:\.[\w-]+){3,}$"
    rf"|(?:sid|sessid|session|session[_-]?id)={_SESSION_ID}$",
    re.I,
)

_MOST_REPEATS = 4

_SEPARATOR = re.compile(r"[/?&#]")


def resolve(href: str, base: str = "about:blank", encoding: str = "utf-8") -> str | None:
    """The http(s) URL that a browser would request for `href`, or None.

    Credentials are left out. So is the fragment, unless it is a `#/` or `#!` route.
    """
    if encoding != "utf-8" and not href.isascii():
        href = _encode_query(href, encoding)
    try:
        url: str = join_url(base, href)
    except ValueError:
        return None
    if not url.startswith(("http://", "https://")):
        return None
    if "@" in url and "@" in url.split("/", 3)[2]:
        url = _USERINFO.sub("", url, count=1)
    if "#" in url:
        page, _, fragment = url.partition("#")
        if not fragment.startswith(("/", "!")) or not fragment.strip("/!"):
            return page
    return url


def _encode_query(href: str, encoding: str) -> str:
    """URL Standard, query state: a query uses the page's encoding, and the rest uses UTF-8."""
    if encoding.startswith("utf"):
        return href
    before, hash_sign, fragment = href.partition("#")
    path, question_mark, query = before.partition("?")
    query = _NON_ASCII.sub(lambda run: quote(run[0].encode(encoding, "xmlcharrefreplace"), safe=""), query)
    return path + question_mark + query + hash_sign + fragment


def normalise(url: str) -> str:
    """Return one spelling for all URLs of a page, without session IDs and trackers. It is never requested."""
    if not _NEEDS_NORMALISING.search(url):
        return url
    url, _, route = _ESCAPE.sub(_normalise_escape, url).partition("#")
    url, _, query = url.partition("?")
    url = SESSION_IN_PATH.sub("", url)
    kept = [pair for pair in query.split("&") if pair and not VISIT_PARAMETER.match(pair)]
    if "cftoken=" in query.lower():  # ColdFusion's session is the pair of them
        kept = [pair for pair in kept if not pair.lower().startswith("cfid=")]
    if kept:
        url += "?" + "&".join(sorted(kept, key=lambda pair: pair.partition("=")[0]))
    return f"{url}#{route}" if route else url


def _normalise_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()


def digest(data: str | bytes) -> int:
    """A stable hash that fits a signed 64-bit column."""
    raw = data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data
    return int.from_bytes(blake2b(raw, digest_size=8).digest(), signed=True)


def url_key(url: str) -> int:
    return digest(normalise(url))


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def site_of(url: str) -> str:
    """Host and port, with http and https and a leading `www.` counting as one."""
    return url.split("/", 3)[2].removeprefix("www.")


def hostname_of(url: str) -> str:
    authority = url.split("/", 3)[2]
    return authority[1 : authority.index("]")] if authority[0] == "[" else authority.partition(":")[0]


def is_under(url: str, domains: Container[str]) -> bool:
    """Whether the host is one of the domains, or a subdomain of one."""
    labels = hostname_of(url).split(".")
    return any(".".join(labels[start:]) in domains for start in range(len(labels)))


def over_http(https_url: str) -> str:
    return "http" + https_url.removeprefix("https")


def target_of(url: str) -> str:
    """All that follows the host: path, query and route."""
    return url[url.index("/", 8) :]


def path_of(url: str) -> str:
    return target_of(url).partition("#")[0].partition("?")[0]


def readable(text: str) -> str:
    """`text` percent-decoded, if that gives UTF-8."""
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text


def referer_header(referrer: str, url: str) -> str | None:
    """What a browser tells `url` about the page that linked to it (strict-origin-when-cross-origin)."""
    if referrer.startswith("https:") and url.startswith("http:"):
        return None
    origin = origin_of(referrer)
    return referrer.partition("#")[0] if origin == origin_of(url) else origin + "/"


def folder_of(url: str) -> str:
    """The URL up to its path's last slash. A relative path resolves alike on all of a folder's pages."""
    return url.partition("#")[0].partition("?")[0].rpartition("/")[0] + "/"


def repeats_itself(url: str) -> bool:
    """Whether the URL is a crawler trap, made by a wrong relative link or by a link that wraps the current URL."""
    if url.count("/") + url.count("&") + url.count("?") + url.count("%25") <= _MOST_REPEATS + 2:
        return False
    target = target_of(url)
    if "%" + "25" * _MOST_REPEATS in target or target.count("?") > _MOST_REPEATS:
        return True
    parts = [part for part in _SEPARATOR.split(target) if part and not part.isdecimal()]
    return len(parts) - len(set(parts)) >= _MOST_REPEATS and max(Counter(parts).values()) > _MOST_REPEATS
