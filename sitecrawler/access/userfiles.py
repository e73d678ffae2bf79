"""The files that users hand us: seeds, proxies and cookies. No message repeats a secret from them."""

import re
import time
from collections.abc import Iterator
from http.cookiejar import Cookie
from pathlib import Path
from urllib.parse import quote

from scrapy.http import TextResponse

from sitecrawler.errors import ArgumentError
from sitecrawler.policy.seeds import Seed, hide_password, parse_seed
from sitecrawler.policy.urls import hostname_of, resolve

_LARGEST_FILE = 256 * 1024 * 1024
_HEADING = re.compile(r"""["']?(?:urls?|seeds?|links?|(?:web)?sites?|domains?|prox(?:y|ies)|网址|链接)["']?""", re.I)
_HOST_PORT_USER_PASSWORD = re.compile(r"([\w.-]+:\d+):([^:@]+):(.+)")


def _lines(argument: str, name: str) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after the words that say where it is."""
    path = Path(name.strip("'\"")).expanduser()
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise ArgumentError(f"{argument}: cannot read {hide_password(name)}: {error.strerror}.") from None
    text = "\0" if len(data) > _LARGEST_FILE else TextResponse("about:blank", body=data).text
    if "\0" in text:
        raise ArgumentError(f"{argument}: {name} is not a text file of at most 256 MiB.", fix="Save it as plain text.")
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip():
            yield f"{argument}: {name}, line {number}", line.lstrip("\ufeff")


def _entries(argument: str, name: str) -> Iterator[tuple[str, str]]:
    """A list with one entry a line, less its comments and what a spreadsheet adds."""
    for place, line in _lines(argument, name):
        entry = re.sub(r"(?:^|\s)#.*", "", line).strip().strip(",;\t\x1a\u200b ")
        if entry.strip('"') and not entry.strip('"').startswith("#") and not _HEADING.fullmatch(entry):
            yield place, entry


def read_seeds(name: str) -> list[Seed]:
    seeds = []
    for place, entry in _entries("seeds", name):
        seed = parse_seed(entry, place)
        if seed.may_use_http and not re.search(r"[.:]|^localhost", seed.text.partition("/")[0]):
            raise ArgumentError(f"{place}: {entry!r} is not a web address.", fix="Start a comment with #.")
        seeds.append(seed)
    if not seeds:
        raise ArgumentError(f"seeds: {name} has no URLs.", fix="Write one URL a line.")
    return seeds


def read_proxies(value: str) -> list[str]:
    if not Path(value).expanduser().is_file() and re.search(r"://|:\d+(?:$|[:/])", value):
        return [_proxy("proxy", value)]
    proxies = [_proxy(place, entry) for place, entry in _entries("proxy", value)]
    if not proxies:
        raise ArgumentError(f"proxy: {value} has no proxies.", fix="Write one a line, such as http://host:8080.")
    return list(dict.fromkeys(proxies))


def _proxy(place: str, typed: str) -> str:
    entry = typed.strip().strip("'\"")
    if listed := _HOST_PORT_USER_PASSWORD.fullmatch(entry):
        entry = f"{listed[2]}:{listed[3]}@{listed[1]}"
    scheme, _, rest = entry.partition("://") if "://" in entry else ("http", "", entry)
    login, at, address = rest.rpartition("@")
    if scheme.lower() not in ("http", "https"):
        raise ArgumentError(f"{place}: only http and https proxies work.", fix="Use the proxy's HTTP port.")
    url = resolve(f"{scheme}://{address}")
    if url is None or url.count("/") != 3 or not url.endswith("/") or not re.search(r"[.:]", address):
        raise ArgumentError(
            f"{place}: this is not a proxy URL.", fix="Write http://host:port or http://user:password@host:port."
        )
    if re.search(r"[,;]", hostname_of(url)):
        raise ArgumentError(f"{place}: this is not a proxy URL.", fix="Write one proxy a line, as http://host:port.")
    return url.rstrip("/").replace("://", "://" + quote(login, safe=":%") + at, 1)


def read_cookies(name: str) -> list[Cookie]:
    """A cookies.txt in Netscape's format. `MozillaCookieJar` refuses most of what browsers export."""
    cookies = []
    for place, line in _lines("cookies", name):
        line = line.strip(" ").removeprefix("#HttpOnly_")
        if line.lstrip().startswith("#"):
            continue
        # Tabs turn into spaces when the file is pasted.
        parts = [part.strip() for part in (line.strip().split("\t") if "\t" in line else line.split(None, 6))]
        parts += [""] * (len(parts) == 6)  # a cookie with no value
        flags = [part.upper() for part in parts[1:4:2]]
        if (
            len(parts) != 7
            or not "".join(parts).isprintable()
            or not {*flags} <= {"TRUE", "FALSE"}
            or not re.fullmatch(r"-?\d*(?:\.\d+)?", parts[4])
        ):
            raise ArgumentError(
                f"{place}: this is not a line of a cookies.txt file.",
                fix="Export the cookies in the Netscape format: seven columns with tabs between.",
            )
        domain, _, path, _, expires, cookie_name, value = parts
        if not 0 < float(expires or 0) < time.time():
            cookies.append(
                make_cookie(cookie_name, value, domain, path, subdomains=flags[0] == "TRUE", secure=flags[1] == "TRUE")
            )
    if not cookies:
        raise ArgumentError(
            f"cookies: {name} has no cookies that are still valid.", fix="Log in and export them again."
        )
    return cookies


def make_cookie(name: str, value: str, domain: str, path: str, *, subdomains: bool, secure: bool) -> Cookie:
    domain = domain.lower().lstrip(".")
    if subdomains:
        domain = "." + domain
    elif "." not in domain:
        domain += ".local"  # as `http.cookiejar` files a host with no dot
    return Cookie(
        0, name, value, None, False, domain, subdomains, subdomains, path, True, secure, None, True, None, None, {}
    )
