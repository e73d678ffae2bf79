"""A cookie jar with limits, so that no site can make our Cookie header invalid or too long."""

import re
from collections import defaultdict
from http.cookiejar import Cookie, DefaultCookiePolicy

from scrapy import Request
from scrapy.http.cookies import CookieJar

# RFC 6265, 6.1 asks a client for this much. A site that sets a cookie on each page soon refuses its own header.
MOST_COOKIES = 50
LONGEST_COOKIE = 4096

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def is_sendable(name_and_value: str) -> bool:
    return len(name_and_value) <= LONGEST_COOKIE and not _CONTROL.search(name_and_value)


class BoundedJar(CookieJar):
    def __init__(self) -> None:
        # As in a browser, a cookie that names no domain is not sent to subdomains.
        super().__init__(DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain))
        self._from_site: defaultdict[str, list[Cookie]] = defaultdict(list)

    def set_cookie_if_ok(self, cookie: Cookie, request: Request) -> None:
        if is_sendable(f"{cookie.name}{cookie.value or ''}"):
            is_new = not self._holds(cookie)
            super().set_cookie_if_ok(cookie, request)
            if is_new:
                self._count(cookie)

    def set_from_page(self, cookie: Cookie) -> None:
        """Add a cookie without checking it against a request. Unlike with `set_cookie`, it counts towards the limit."""
        is_new = not self._holds(cookie)
        self.set_cookie(cookie)
        if is_new:
            self._count(cookie)

    def _holds(self, cookie: Cookie) -> bool:
        return cookie.name in self._cookies.get(cookie.domain, {}).get(cookie.path, ())

    def _count(self, new: Cookie) -> None:
        """Past the limit, evict from the middle: the oldest cookies hold the session and the newest are in use."""
        if not self._holds(new):
            return
        kept = self._from_site[new.domain]
        kept[:] = [each for each in kept if self._holds(each) and (each.path, each.name) != (new.path, new.name)]
        kept.append(new)
        if len(kept) > MOST_COOKIES:
            old = kept.pop(MOST_COOKIES // 2)
            self.clear(old.domain, old.path, old.name)
            if not self._cookies[old.domain][old.path]:
                self.clear(old.domain, old.path)


def make_cookie(name: str, value: str, domain: str, path: str, *, subdomains: bool, secure: bool) -> Cookie:
    domain = domain.lower().lstrip(".")
    subdomains = subdomains and bool(re.search(r"\.\D", domain))  # an IP address or `localhost` has none
    if subdomains:
        domain = "." + domain
    elif "." not in domain:
        domain += ".local"  # as `http.cookiejar` files a host with no dot
    return Cookie(
        0, name, value, None, False, domain, subdomains, subdomains, path, True, secure, None, True, None, None, {}
    )


def host_of(cookie: Cookie) -> str:
    """Return the host that a cookie is for, as a URL spells it."""
    return "localhost" if cookie.domain == "localhost.local" else cookie.domain.lstrip(".")


def pairs_of(header: str) -> dict[str, str]:
    """Return the names and values in a Cookie header."""
    parts = (pair.partition("=") for pair in header.split(";"))
    return {name.strip(): value.strip() for name, equals, value in parts if equals}
