"""Logging in through a site's form, and checking that it worked."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl

from scrapy import Request
from scrapy.http import Response, TextResponse

from sitecrawler.browser.browser import Browser
from sitecrawler.browser.documents import NoBrowserError
from sitecrawler.browser.installing import FIX
from sitecrawler.config.seeds import parse_seed
from sitecrawler.errors import ArgumentError, UserError
from sitecrawler.metakeys import FOUND_ON
from sitecrawler.net.access import Access
from sitecrawler.net.failures import fetch_error_of
from sitecrawler.net.headers import next_url, redirect_target
from sitecrawler.net.login import failures
from sitecrawler.net.login.failures import FetchFailedError
from sitecrawler.net.login.pages import LoginPage, LoginResult, ends_log_in, has_log_in_field
from sitecrawler.net.login.password import Recipients
from sitecrawler.net.redaction import UNREDACTED
from sitecrawler.urls.parts import path_of, resolve, site_of
from sitecrawler.urls.responses import REDIRECT_STATUSES, error_of_status, looks_like_log_in

MOST_REDIRECTS = 10

_KEEPS_BODY = (307, 308)
# These keep Scrapy's middlewares, and our redaction, from changing or refusing a step of the log-in.
_UNTOUCHED = dict.fromkeys(
    ("dont_redirect", "dont_retry", "dont_cache", "dont_obey_robotstxt", "allow_offsite", "verbatim_url", UNREDACTED),
    True,
)


class FormLogin:
    """The log-in of one run. `download` sends a request through the downloader middlewares, and so keeps cookies."""

    def __init__(
        self,
        url: str,
        user: str,
        password: str,
        access: Access,
        download: Callable[[Request], Awaitable[Response]],
        browser: Browser,
    ) -> None:
        seed = access.seed_url
        self.url = (resolve(url, seed) if seed and url.startswith("/") else None) or parse_seed(url, "login").url
        if not user:
            raise ArgumentError("login needs user too.", fix="Give the name that you log in with, as user.")
        self._user, self._password = user, password
        self._access, self._download, self._browser = access, download, browser
        access.redactor.note_password("login", password)
        self._recipients = Recipients(filter(None, (self.url, seed)))
        self._recipients.saw_form_at(self.url)
        self._one_at_a_time = asyncio.Lock()
        self._refusal: UserError | None = None
        self._had_session = "cookies" in access.kinds()

    async def log_in(self) -> None:
        """Log in, or raise `UserError`. Only after `FetchFailedError` does a later call try again."""
        async with self._one_at_a_time:
            if self._refusal:  # a second try with a wrong password could lock the account
                raise self._refusal
            try:
                if answer := await self._send_form():
                    await self._check(answer)
                self._had_session = True
                self._access.note_session(self._access.seed_url or self.url)
            except FetchFailedError:
                raise
            except UserError as error:
                self._refusal = error
                raise

    def shows_form(self, response: Response) -> bool:
        """Whether a page was answered with a request to log in, which means that there is no session."""
        if self._is_log_in_page(response.url):
            return False
        if response.status in REDIRECT_STATUSES:
            target = redirect_target(response)
            return target is not None and self._is_log_in_page(target)
        return response.status == 401 or (has_log_in_field(response) and LoginPage(response).asks_to_log_in)

    def _is_log_in_page(self, url: str) -> bool:
        is_ours = (site_of(url), path_of(url)) == (site_of(self.url), path_of(self.url))
        own, given = (set(parse_qsl(each.partition("?")[2])) for each in (self.url, url))
        # A form on the home page does not make every redirect there a request to log in.
        is_usual = looks_like_log_in(url) and "captcha" not in path_of(url).lower()
        return is_usual or (is_ours and own <= given and (path_of(url) != "/" or bool(own)))

    async def _send_form(self) -> LoginResult | None:
        """Fetch the log-in page and send its form. Return None if it shows none because the session is still alive."""
        response = await self._follow(await self._fetch(Request(self.url)), is_logged_in=self._had_session)
        page = LoginPage(response)
        if page.fields is None:
            if self._had_session and (page.offers_log_out or response.status in REDIRECT_STATUSES):
                return None
            if response.status == 401 and not page.first_step and (scheme := _auth_scheme(response)):
                raise failures.asks_by_header(self.url, scheme)
            if response.status >= 400 and (error_of_status(response.status).transient or not page.has_scripts):
                raise FetchFailedError(self.url, error_of_status(response.status).text)
        return await self._fill_in(response, page, start=response)

    async def _fill_in(self, response: Response, page: LoginPage, *, start: Response) -> LoginResult:
        """Send the form on this page. `start` is the log-in's first page, at which a browser has to begin."""
        if response.url not in self._recipients:
            raise failures.leads_elsewhere(self.url, response.url)
        self._recipients.saw_form_at(response.url)
        if page.first_step and response is not start:
            raise failures.unknown_user(self.url, self._user)
        request = page.submission(self._user, self._password)
        # A script may hash the password or add a field, and a first try without it would count as a wrong password.
        if page.has_scripts and isinstance(start, TextResponse):
            from sitecrawler.browser.login.scripted import send_form  # it loads Playwright

            try:
                return await send_form(start, self._user, self._password, self._recipients, self._access, self._browser)
            except NoBrowserError as error:
                if request is None:
                    raise UserError(f"The log-in at {self.url} needs a browser ({error}).", fix=FIX) from None
        if request is None:
            raise failures.no_form(self.url) if response is start else failures.unknown_user(self.url, self._user)
        if page.needs_person:
            raise failures.needs_person(self.url)
        status, shown = await self._send_over_http(request, is_last=not page.first_step)
        answer = LoginPage(shown)
        if page.first_step and not error_of_status(status).transient:
            return await self._fill_in(shown, answer, start=start)
        return LoginResult(status, answer.asks_to_log_in or answer.tells_of_refusal, answer.asks_for_code)

    async def _send_over_http(self, request: Request, *, is_last: bool) -> tuple[int, Response]:
        """Return the status of the form's own answer, and the page that it leads to."""
        for _ in range(MOST_REDIRECTS):
            url = resolve(request.url) or ""
            if url not in self._recipients:
                raise failures.leads_elsewhere(self.url, url)
            response = await self._fetch(request.replace(url=url))
            if response.status not in _KEEPS_BODY or not (target := redirect_target(response)):
                return response.status, await self._follow(response, is_logged_in=is_last)
            request = request.replace(url=target)
        raise FetchFailedError(self.url, "too many redirects")

    async def _check(self, answer: LoginResult) -> None:
        """Raise if the log-in failed. A seed that needs a log-in shows that. Otherwise the form's result decides."""
        if (error := error_of_status(answer.status)).transient:
            raise FetchFailedError(self.url, error.text)
        is_doubtful = answer.status >= 400 or answer.seems_refused or answer.asks_for_code
        is_shut_out = await self._seed_asks_to_log_in()
        if is_shut_out or (is_doubtful and not await self._seed_asks_to_log_in(dont_merge_cookies=True)):
            raise failures.needs_person(self.url) if answer.asks_for_code else failures.refused(self.url, self._user)

    async def _seed_asks_to_log_in(self, **meta: Any) -> bool:
        if self._access.seed_url is None:
            return False
        response = await self._fetch(Request(self._access.seed_url), **meta)
        for _ in range(MOST_REDIRECTS):
            if self.shows_form(response):
                return True
            if not (target := _next_step(response)):
                break
            response = await self._fetch(Request(target), **meta, **{FOUND_ON: response.url})
        return False

    async def _follow(self, response: Response, *, is_logged_in: bool = True) -> Response:
        """Return the response at the end of the redirects, or the redirect that would leave the log-in."""
        for _ in range(MOST_REDIRECTS):
            if not (target := _next_step(response, is_logged_in=is_logged_in)):
                return response
            response = await self._fetch(Request(target), **{FOUND_ON: response.url})
        raise FetchFailedError(self.url, "too many redirects")

    async def _fetch(self, request: Request, **meta: Any) -> Response:
        url = self._access.redactor.redact_text(request.url)  # for the log
        try:
            return await self._download(request.replace(url=url, meta=_UNTOUCHED | meta, dont_filter=True))
        except Exception as error:
            raise FetchFailedError(self.url, fetch_error_of(error).text) from None


def _auth_scheme(response: Response) -> str | None:
    """Return the kind of HTTP authentication that a response asks for: Basic, if that is one of several."""
    offered = b", ".join(response.headers.getlist("WWW-Authenticate")).decode("latin-1")
    schemes = re.findall(r"(?:^|,)\s*(Basic|Digest|NTLM|Negotiate)\b", offered, re.I)
    return min(schemes, key=str.lower, default=None)


def _next_step(response: Response, *, is_logged_in: bool = True) -> str | None:
    """Return a redirect's target, unless requesting that with a session could change the site."""
    target = next_url(response)
    return None if target is None or (is_logged_in and ends_log_in(target)) else target
