"""The URLs that a page leads to."""

import re
from functools import lru_cache

from ada_url import join_url

from sitecrawler.extract.dom import Dom
from sitecrawler.policy.urls import resolve

# HTML Standard, "shared declarative refresh steps".
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""", re.I | re.S)
_FORWARD = re.compile(r"""\blocation(?:(?:\.href)?\s*=|\.(?:replace|assign)\()\s*\\?["']([^"'\\\s]+)\\?["'](?!\s*\+)""")
_LONGEST_CACHED = 300

_resolve_cached = lru_cache(maxsize=5000)(resolve)


def base_url(dom: Dom, url: str) -> str:
    for element in dom.elements("base"):
        if "href" in element.attrs:
            return resolve(element.attrs.get("href") or "", url) or url
    return url


def absolute(href: str, base: str, encoding: str) -> str:
    """`href` made absolute for a reader: other schemes and fragments are kept."""
    try:
        joined: str = join_url(base, href)
    except ValueError:
        return href
    url = resolve(href, base, encoding)
    return joined if url is None else "".join((url.partition("#")[0], *joined.partition("#")[1:]))


def refresh_target(content: str) -> str | None:
    match = _REFRESH.match(content)
    return match[match.lastindex] if match and match.lastindex else None


def find_links(dom: Dom, base: str, encoding: str) -> dict[str, int]:
    """Each http(s) URL once, in the order of the page."""
    hrefs = [element.attrs.get("href") for element in dom.elements("a", "area")]
    hrefs += [element.attrs.get("src") for element in dom.elements("frame", "iframe")]
    for element in dom.elements("noscript"):
        if "href" in (fallback := element.text()):  # to a browser with scripts it is text, not elements
            hrefs += [anchor.attrs.get("href") for anchor in Dom(fallback).elements("a")]
    for element in dom.elements("meta"):
        if (element.attrs.get("http-equiv") or "").strip().lower() == "refresh":
            hrefs.append(refresh_target(element.attrs.get("content") or ""))

    if any("docsify" in (element.attrs.get("src") or "") for element in dom.elements("script")):
        # It writes a heading as `#/guide?id=heading`. In other apps that `id` picks the page.
        hrefs = [href.partition("?id=")[0] if href and href.startswith("#/") else href for href in hrefs]

    # Most links of a large page differ only in their fragment, and pages in one folder share their links.
    distinct = dict.fromkeys(
        href if "#/" in href or "#!" in href else href.partition("#")[0] for href in hrefs if href is not None
    )
    page = base.partition("#")[0]
    folder = page.partition("?")[0].rpartition("/")[0] + "/"
    urls = (
        _resolve_cached(href, folder, encoding)
        if _names_a_path(href) and len(href) < _LONGEST_CACHED
        else resolve(href, page, encoding)
        for href in distinct
    )
    return dict.fromkeys(filter(None, urls), 0)


def find_forwards(dom: Dom, base: str, encoding: str) -> dict[str, int]:
    """Where a page with no links sends its reader by script, as a "redirecting in 5 seconds" page does."""
    code = [element.text() for element in dom.elements("script")]
    code += [element.attrs.get("onload") or "" for element in dom.elements("body")]
    urls = (resolve(href, base, encoding) for href in _FORWARD.findall("\n".join(code))[:10])
    return dict.fromkeys(filter(None, urls), 0)


def _names_a_path(href: str) -> bool:
    """Whether the link means the same on every page of a folder, unlike `?page=2` or `http:`."""
    return (href[:1].isalnum() and (":" not in href or "://" in href)) or href.startswith(("/", "."))
