"""A response, with the run's proxy, log-in and cookies, in the form that the browser takes."""

import re
from typing import Any
from urllib.parse import unquote, urlsplit

from scrapy.http import Response, TextResponse

from sitecrawler.access.access import Access
from sitecrawler.access.cookies import make_cookie
from sitecrawler.browser.values import Document, Rendering
from sitecrawler.policy.addresses import is_private
from sitecrawler.policy.urls import hostname_of, origin_of, referer_header, site_of

# These describe the transfer, or have had their effect.
_DROPPED_HEADERS = frozenset(
    {"content-type", "content-length", "content-encoding", "content-disposition", "transfer-encoding", "set-cookie"}
)
_SANDBOX = re.compile(rb"(?:^|[;,])\s*sandbox\b(?![^;,]*allow-scripts)", re.I)
# Python's names for encodings, where a browser knows another.
_LABELS = {
    "cp932": "shift_jis",
    "cp949": "euc-kr",
    "big5hkscs": "big5",
    "cp874": "windows-874",
    "iso2022_jp": "iso-2022-jp",
}


def forbids_scripts(response: Response) -> bool:
    """Then a browser would add nothing, and the timers that tell when the page is ready would never fire."""
    return any(map(_SANDBOX.search, response.headers.getlist("Content-Security-Policy")))


def document_of(response: TextResponse, referrer: str | None, access: Access) -> Document:
    url = response.url
    headers = [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, values in response.headers.items()
        if name.decode("latin-1").lower() not in _DROPPED_HEADERS
        for value in values
    ]
    charset = _LABELS.get(response.encoding, response.encoding.replace("_", "-"))
    cookies = [
        {
            "name": cookie.name,
            "value": cookie.value or "",
            "domain": "localhost" if cookie.domain == "localhost.local" else cookie.domain,
            "path": cookie.path,
            "secure": cookie.secure or access.is_downgrade(f"http://{cookie.domain.lstrip('.')}/"),
        }
        for cookie in access.all_cookies()
    ]
    return Document(
        url=url,
        headers=[*headers, ("Content-Type", f"text/html; charset={charset}")],
        body=response.body,
        referrer=referrer and referer_header(referrer, url),
        is_public=not is_private(hostname_of(url) if access.is_proxied(url) else str(response.ip_address)),
        cookies=cookies,
        context=_context_options(url, access),
    )


def _context_options(url: str, access: Access) -> dict[str, Any]:
    options: dict[str, Any] = {}
    # The system's proxy applies even if the page itself bypasses it: what the page loads may not.
    if proxy := access.proxy_for(url) if access.proxies.given else access.proxies.for_scheme(url.partition(":")[0]):
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        options["proxy"] = {"server": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"}
        if parts.username:
            options["proxy"] |= {"username": unquote(parts.username), "password": unquote(parts.password or "")}
        if bypass := access.proxies.system.get("no"):
            options["proxy"]["bypass"] = bypass
    if site_of(url) in access.logins and not access.is_downgrade(url):
        user, password = access.logins[site_of(url)]
        options["http_credentials"] = {"username": user, "password": password, "origin": origin_of(url)}
    return options


def keep_cookies(rendering: Rendering, access: Access) -> None:
    """So that the next HTTP request has what the page's scripts set."""
    for each in rendering.cookies:
        name, value, domain, path = each["name"], each["value"], each["domain"], each["path"]
        access.jar.set_from_page(
            make_cookie(name, value, domain, path, subdomains=domain[0] == ".", secure=each["secure"])
        )
