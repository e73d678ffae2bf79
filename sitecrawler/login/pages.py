"""Reading the HTML of a log-in page, and of the page that answers it."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlencode

from form2request import form2request  # type: ignore[import-untyped]
from scrapy import Request
from scrapy.http import Response, TextResponse

from sitecrawler.login.fields import Field, LoginFields, asks_for_code, login_fields
from sitecrawler.policy.responses import SHORT_PAGE
from sitecrawler.policy.urls import origin_of

_URLENCODED = "application/x-www-form-urlencoded"
_PASSWORD_FIELD = re.compile(rb"""type\s*=\s*["']?password""", re.I)
_SCRIPT = re.compile(rb"<script|\son(?:submit|click)\s*=", re.I)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_LOG_OUT = re.compile(r"(?:log|sign)[-_]?(?:out|off)", re.I)
_WRONG = "(?:wrong|incorrect|invalid|unknown|bad)"
_WHAT = "(?:password|user ?name|credentials|log-?in)"
_REFUSAL = re.compile(
    rf"{_WRONG}\W+(?:\w+\W+){{0,3}}{_WHAT}|{_WHAT}\W+(?:\w+\W+){{0,3}}(?:{_WRONG}|failed)|密码(?:错误|不正确|有误)|登[录陆]失败",
    re.I,
)


class LoginPage:
    """A response, looked at for its log-in form."""

    def __init__(self, response: Response) -> None:
        self._response = response if isinstance(response, TextResponse) and _is_html(response) else None
        inputs = self._response.xpath("//input[not(@disabled)]") if self._response else ()
        self._inputs = [each.root for each in inputs if not _is_hidden(each.root)]
        self._forms = [next(element.iterancestors("form"), None) for element in self._inputs]
        self._fields = [
            Field(
                position,
                self._forms.index(self._forms[position]),
                element.get("type", "").lower(),
                element.get("name", ""),
                f"{element.get('id', '')} {element.get('autocomplete', '')}",
            )
            for position, element in enumerate(self._inputs)
        ]
        self.fields: LoginFields | None = login_fields(self._fields)

    @property
    def has_scripts(self) -> bool:
        return bool(self._response and _SCRIPT.search(self._response.body))

    @property
    def offers_log_out(self) -> bool:
        return bool(self._response and any(map(_LOG_OUT.search, self._response.xpath("//@href|//@action").getall())))

    @property
    def asks_to_log_in(self) -> bool:
        return self.fields is not None and not self.offers_log_out

    @property
    def asks_for_code(self) -> bool:
        return asks_for_code(self._fields) and not self.offers_log_out

    @property
    def tells_of_refusal(self) -> bool:
        """Whether this is a short page that says, in English or Chinese, that a log-in failed."""
        pieces = (
            self._response.xpath("//body//text()[not(parent::script or parent::style)]").getall()
            if self._response
            else ()
        )
        text = " ".join(" ".join(pieces).split())
        return len(text) < SHORT_PAGE and bool(_REFUSAL.search(text)) and not self.offers_log_out

    def submission(self, user: str, password: str) -> Request | None:
        """Return the request that the filled form would send, or None if it takes a script to send it."""
        fields, response = self.fields, self._response
        form = self._forms[fields.password.position] if fields else None
        if fields is None or response is None or form is None or not fields.password.name:
            return None
        values = {fields.password.name: password} | ({fields.user.name: user} if fields.user else {})
        try:
            filled = form2request(form, values, enctype=_URLENCODED)
        except NotImplementedError:
            return None
        # A GET would put the password in a URL, and so in logs. A form that says so is meant for a script to send.
        if filled.method != "POST" or not filled.url.startswith(("http://", "https://")):
            return None
        # As in a browser, the values are sent in the page's own encoding.
        encoding = "utf-8" if response.encoding.startswith("utf") else response.encoding
        pairs = parse_qsl(filled.body.decode(), keep_blank_values=True)
        body = urlencode(pairs, encoding=encoding, errors="xmlcharrefreplace")
        headers = {"Content-Type": _URLENCODED, "Referer": response.url, "Origin": origin_of(response.url)}
        return Request(filled.url, method="POST", headers=headers, body=body)


def has_password_field(response: Response) -> bool:
    """A quick test, which spares most pages a parse."""
    return bool(_PASSWORD_FIELD.search(response.body))


def _is_html(response: TextResponse) -> bool:
    return response.selector.type == "html"


def _is_hidden(element: Any) -> bool:
    """A hidden text field is a trap for robots, and must stay empty. A whole form may be hidden in a dialog."""
    near = (element, element.getparent())
    is_unseen = any(
        "hidden" in each.attrib or _HIDDEN.search(each.get("style", "")) for each in near if each.tag != "form"
    )
    return is_unseen or element.get("type", "").lower() == "hidden"
