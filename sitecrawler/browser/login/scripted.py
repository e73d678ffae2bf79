"""Filling in and sending a log-in form in the browser, for pages whose scripts may build or send it."""

import asyncio
import json
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, unquote_plus

from playwright.async_api import CDPSession, Error, Frame, Locator, Page, Request, Response
from scrapy.http import HtmlResponse, TextResponse

from sitecrawler.browser.browser import Browser
from sitecrawler.browser.documents import Document, document_of, put_in_jar
from sitecrawler.browser.login.state import BrowserState
from sitecrawler.browser.readonly import only_reads
from sitecrawler.browser.traffic import UNWANTED, abort_request, continue_request
from sitecrawler.net.access import Access
from sitecrawler.net.cookiefiles import storage_of
from sitecrawler.net.login import failures
from sitecrawler.net.login.pages import (
    OTHER_BUTTON,
    Field,
    LoginPage,
    LoginResult,
    asks_for_code,
    ends_log_in,
    is_log_in_step,
    login_fields,
    lone_user_field,
)
from sitecrawler.net.login.password import Recipients
from sitecrawler.urls.parts import resolve
from sitecrawler.urls.responses import looks_like_log_in

_INPUTS = "input:visible:enabled"
# Gives the button that sends a field's form, if it finds one.
_FIND_BUTTON = """(input) => {
  const label = (each) => `${each.innerText || each.value || ""} ${each.id} ${each.ariaLabel || ""}`;
  const clickable = "button, a, [role=button], [onclick], [type=button], [type=submit], [type=image]";
  const fitting = [...input.getRootNode().querySelectorAll(clickable)]
    .filter((each) => each.getClientRects().length && !/OTHER_BUTTON/i.test(label(each)));
  const own = fitting.filter((each) => input.form && each.form === input.form && /submit|image/.test(each.type));
  const after = fitting.filter((each) => input.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING);
  const named = after.find((each) => /log.?[io]n|sign.?in|submit|continue|next|登\\s*[录陆]|下一步/i.test(label(each)));
  if (own.length || input.form?.querySelector("button:not([type]), [type=submit]")) return own[0] || null;
  return named || after.find((each) => each.localName !== "a") || null;
}""".replace("OTHER_BUTTON", OTHER_BUTTON)
_DESCRIBE = """(inputs) => inputs.map((input) => {
  const button = (FIND_BUTTON)(input), form = input.form;
  const action = form?.getAttribute("action")?.split("?")[0];
  const purpose = [form?.getAttribute("id"), action, button?.innerText || button?.value].join(" ");
  const first = inputs.findIndex((other) => other.form === form);
  return [first, input.type, input.name, `${input.id} ${input.autocomplete}`, purpose];
})""".replace("FIND_BUTTON", _FIND_BUTTON)
# Enter presses a form's first button, even one that something covers.
_IS_PRESSED_BY_ENTER = """(button) =>
  button === [...(button.form?.elements || [])].find((control) => control.type === "submit")"""
_QUIET = 0.5  # seconds without a request, after which a page has settled
_PATIENCE = 4  # seconds without a request, after which a page is not expected to change


@dataclass
class _FrameFields:
    """The visible fields of one frame."""

    frame: Frame
    fields: list[Field]

    def locator(self, field: Field) -> Locator:
        return self.frame.locator(_INPUTS).nth(field.position)


async def send_form(
    log_in_page: TextResponse, user: str, password: str, recipients: Recipients, access: Access, browser: Browser
) -> LoginResult:
    """Try once to log in, and give `access` the cookies and storage that the browser then has."""
    access.local_storage, access.session_storage = {}, {}  # an app that finds its old token shows no form
    document = document_of(log_in_page, None, access)
    attempt = _Attempt(document, user, password, recipients, browser.seconds)
    result = await browser.visit(document, attempt.run)
    state = attempt.state.as_json()
    put_in_jar(state["cookies"], access)
    access.local_storage = storage_of(state, "localStorage")
    access.session_storage = storage_of(state, "sessionStorage")
    return result


class _Attempt:
    def __init__(self, document: Document, user: str, password: str, recipients: Recipients, seconds: float) -> None:
        self.state = BrowserState()
        self._url, self._user, self._password = document.url, user, password
        self._recipients, self._seconds = recipients, seconds
        self._guard = _PasswordGuard(document, recipients, password)

    async def run(self, page: Page) -> LoginResult:
        page.set_default_timeout(self._seconds * 1000)
        try:
            await self._guard.attach(page)
            await page.goto(self._url, wait_until="domcontentloaded")
            await self._fill_in(page)
            return await self._await_answer(page)
        except Error as error:
            # Playwright's message goes on to quote the call, with the password.
            reason = error.message.splitlines()[0].replace(self._password, "***")
            raise failures.FetchFailedError(self._url, f"the browser failed ({reason})") from None

    async def _fill_in(self, page: Page) -> None:
        view = await self._await_form(page)
        if not login_fields(view.fields) and (first_step := self._first_step(view)):
            if asks_for_code(view.fields, first_step.form):
                raise failures.needs_person(self._url)
            await view.locator(first_step).fill(self._user)
            await self._send(view.locator(first_step))
            view = await self._await_form(page, needs_password=True)
            if not view.fields and page.url not in self._recipients:
                raise failures.leads_elsewhere(self._url, page.url)
            if not view.fields:
                raise failures.unknown_user(self._url, self._user)
        if (fields := login_fields(view.fields)) is None:
            raise failures.no_form(self._url)
        if view.frame.url not in self._recipients:
            raise failures.leads_elsewhere(self._url, view.frame.url)
        if fields.needs_person:
            raise failures.needs_person(self._url)
        self._recipients.saw_form_at(view.frame.url)
        if fields.user and await view.locator(fields.user).is_editable():
            await view.locator(fields.user).fill(self._user)
        self._guard.is_typed = True
        await view.locator(fields.password).fill(self._password)
        await self._send(view.locator(fields.password))

    async def _send(self, field: Locator) -> None:
        await field.press("End")  # some pages enable their button only after a key
        button = (await field.evaluate_handle(_FIND_BUTTON)).as_element()
        if button and not await button.evaluate(_IS_PRESSED_BY_ENTER):
            await button.click(no_wait_after=True)
        else:
            await field.press("Enter", no_wait_after=True)
        self._guard.touch()

    async def _await_form(self, page: Page, *, needs_password: bool = False) -> _FrameFields:
        """Wait until the page has settled and shows a form, or until it is plain that none will come."""
        started = time.monotonic()
        while True:
            view, waited = await self._view(page), time.monotonic() - started
            # A page that polls never goes quiet.
            quiet = max(self._guard.quiet_seconds(), _QUIET if waited > _PATIENCE else 0)
            is_first_step = not needs_password and self._first_step(view)
            if quiet >= _QUIET and (login_fields(view.fields) or (is_first_step and waited > 2 * _QUIET)):
                return view
            if quiet >= _PATIENCE or waited > self._seconds:
                return _FrameFields(view.frame, [])
            await asyncio.sleep(0.1)

    def _first_step(self, view: _FrameFields) -> Field | None:
        url = view.frame.url
        return lone_user_field(view.fields, is_log_in_page=looks_like_log_in(url)) if url in self._recipients else None

    async def _await_answer(self, page: Page) -> LoginResult:
        guard, started = self._guard, time.monotonic()
        form_seen_at = started
        while True:
            await asyncio.sleep(0.1)
            view, now = await self._view(page), time.monotonic()
            await self.state.update(page.context)
            has_form = login_fields(view.fields) is not None and not guard.stopped
            form_seen_at = now if has_form else form_seen_at
            is_refusal = guard.foreign_url or (guard.status or 0) >= 400
            needed = _PATIENCE if has_form and not is_refusal else _QUIET
            if guard.quiet_seconds() >= needed or now - form_seen_at > 2 * _PATIENCE or now - started > self._seconds:
                break
        if guard.foreign_url and has_form:
            raise failures.leads_elsewhere(self._url, guard.foreign_url)
        if guard.stopped:
            return LoginResult(guard.status or 200)
        html = ""
        with suppress(Error):  # it is going on to yet another page
            html = await page.content()
        shown = LoginPage(HtmlResponse(page.url, body=html, encoding="utf-8"))
        is_outside = not shown.offers_log_out
        seems_refused = (has_form and is_outside) or shown.tells_of_refusal
        return LoginResult(guard.status or 200, seems_refused, is_outside and asks_for_code(view.fields))

    async def _view(self, page: Page) -> _FrameFields:
        """Return the first frame that shows a log-in form, or else the page's own."""
        views = []
        for frame in page.frames:
            with suppress(Error):  # it is between two documents
                described = await frame.locator(_INPUTS).evaluate_all(_DESCRIBE)
                views.append(_FrameFields(frame, [Field(position, *parts) for position, parts in enumerate(described)]))
        with_form = [view for view in views if login_fields(view.fields)]
        return next(iter(with_form or views), _FrameFields(page.main_frame, []))


class _PasswordGuard:
    """Intercepts the page's requests, so that the password stays with its site and the site is not changed."""

    def __init__(self, document: Document, recipients: Recipients, password: str) -> None:
        self.is_typed = False  # the password is in the page
        self.has_left = False  # the tab has gone on to another page, or would have
        self.stopped = False  # it was kept from going on to an admin area or another action
        self.foreign_url: str | None = None  # where the page tried to send the password
        self.status: int | None = None  # of the response to the last request that was no GET
        self._document, self._recipients = document, recipients
        self._spellings = (password, json.dumps(password)[1:-1], b64encode(password.encode()).decode().rstrip("="))
        self._pending: set[Request] = set()
        self._active_at = time.monotonic()
        self._session: CDPSession

    async def attach(self, page: Page) -> None:
        page.on("request", lambda request: self._note(self._pending.add, request))
        page.on("requestfinished", lambda request: self._note(self._pending.discard, request))
        page.on("requestfailed", lambda request: self._note(self._pending.discard, request))
        page.on("response", self._on_response)
        page.on("framenavigated", lambda frame: self._on_navigation(frame is page.main_frame))
        # Playwright's own routing does not see where a redirect leads.
        self._session = await page.context.new_cdp_session(page)
        self._session.on("Fetch.requestPaused", self._decide)
        await self._session.send("Fetch.enable")

    def touch(self) -> None:
        self._active_at = time.monotonic()

    def quiet_seconds(self) -> float:
        return 0 if self._pending else time.monotonic() - self._active_at

    def _note(self, change: Any, request: Request) -> None:
        if request.resource_type in ("document", "script", "xhr", "fetch"):
            change(request)
            self.touch()

    def _on_response(self, response: Response) -> None:
        if self.is_typed and not self.has_left and response.request.method != "GET":
            self.status = response.status

    def _on_navigation(self, is_main_frame: bool) -> None:
        if is_main_frame:
            self._pending = {request for request in self._pending if request.is_navigation_request()}
            self.has_left |= self.is_typed

    async def _decide(self, event: dict[str, Any]) -> None:
        with suppress(Error):
            if self._lets_through(event["resourceType"], event["request"]):
                await continue_request(self._session, event, self._document)
            else:
                await abort_request(self._session, event)

    def _lets_through(self, kind: str, request: dict[str, Any]) -> bool:
        url, method, body = resolve(request["url"]), request["method"], request.get("postData", "")
        if url is None or kind in (*UNWANTED, "Ping") or self._document.route.forbids(url):
            return False
        if not self.is_typed:
            return True
        if url not in self._recipients:
            # A script may have hashed the password, so nothing with a body or a log-in header goes elsewhere.
            sends = method != "GET" or any(name.lower() == "authorization" for name in request["headers"])
            holds_password = self._holds_password(f"{url} {body} {request['headers']}")
            if holds_password or (sends and kind == "Document"):
                self.foreign_url = url
            if holds_password or (sends and method != "OPTIONS"):
                return False
        if kind == "Document" and method == "GET":
            self.stopped |= ends_log_in(url)
            return not ends_log_in(url)
        return not self.has_left or is_log_in_step(url) or only_reads(method, url, body)

    def _holds_password(self, text: str) -> bool:
        return any(
            spelling in each for each in (text, unquote(text), unquote_plus(text)) for spelling in self._spellings
        )
