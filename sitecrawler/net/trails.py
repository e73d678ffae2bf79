"""Keeping a page's cookies to the pages that it leads to.

Sites keep a page size, a sort order or "recently viewed" in cookies. With one jar, a page would depend on whatever the
crawl happened to fetch before it. This way it gets the cookies of a visitor who clicked straight through to it.
"""

from http.cookiejar import Cookie

from scrapy import Request
from scrapy.http import Response

from sitecrawler.net.cookies import BoundedJar, pairs_of
from sitecrawler.recent import Recent


class Trails:
    """The cookies that the latest pages have set or inherited, besides those of the crawl's shared jar."""

    def __init__(self) -> None:
        self._jars: Recent[str, BoundedJar] = Recent(1_000)
        self._names: Recent[str, bool] = Recent(1_000)
        self.is_in_use = False

    def cookies_of(self, url: str) -> list[Cookie]:
        jar = self._jars.get(url)
        return [] if jar is None else list(jar)

    def pairs_for(self, url: str, referrer: str | None) -> dict[str, str]:
        """Return the names and values that a request inherits from the page that led to it."""
        jar = self._jars.get(url)
        if jar is None and (referrer is None or (jar := self._jars.get(referrer)) is None):
            return {}
        self._jars[url] = jar
        jar.add_cookie_header(request := Request(url))
        return pairs_of((request.headers.get("Cookie") or b"").decode("latin-1"))

    def add(self, request: Request, cookies: list[Cookie]) -> None:
        jar = BoundedJar()
        for cookie in self.cookies_of(request.url):
            jar.set_from_page(cookie)
        for cookie in cookies:
            jar.set_cookie_if_ok(cookie, request)
            self._names[cookie.name] = True
        self._jars[request.url], self.is_in_use = jar, True

    def has_had(self, name: str) -> bool:
        return bool(self._names.get(name))

    def update(self, url: str, cookie: Cookie) -> None:
        """Give a new value to a cookie that the page has. Others are what other pages have left in the browser."""
        own = self.cookies_of(url)
        if any(each.name == cookie.name for each in own):
            self._jars[url] = jar = BoundedJar()
            for each in (*own, cookie):
                jar.set_from_page(each)

    def forget(self, url: str) -> None:
        self._jars.pop(url)

    @staticmethod
    def set_by(response: Response, request: Request) -> list[Cookie]:
        return list(BoundedJar().make_cookies(response, request))
