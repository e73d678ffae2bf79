"""Reading the HTML of a log-in page, and of the page that answers it."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlencode

from form2request import form2request  # type: ignore[import-untyped]
from scrapy import Request
from scrapy.http import Response, TextResponse

from sitecrawler.net.login.fields import OTHER_BUTTON, Field, LoginFields, asks_for_code, login_fields, lone_user_field
from sitecrawler.urls.parts import origin_of
from sitecrawler.urls.responses import SHORT_PAGE, looks_like_log_in

_URLENCODED = "application/x-www-form-urlencoded"
_LOG_IN_FIELD = re.compile(rb"""type\s*=\s*["']?password|autocomplete\s*=\s*["']?username""", re.I)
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
        purposes = {form: _purpose_of(form) for form in set(self._forms)}
        self._fields = [
            Field(
                position,
                self._forms.index(self._forms[position]),
                element.get("type", "").lower(),
                element.get("name", ""),
                f"{element.get('id', '')} {element.get('autocomplete', '')}",
                purposes[self._forms[position]],
            )
            for position, element in enumerate(self._inputs)
        ]
        self.fields: LoginFields | None = login_fields(self._fields)
        # The name field, if the password is asked for on a later page.
        self.first_step = (
            None if self.fields else lone_user_field(self._fields, is_log_in_page=looks_like_log_in(response.url))
        )

    @property
    def has_scripts(self) -> bool:
        return bool(self._response and _SCRIPT.search(self._response.body))

    @property
    def offers_log_out(self) -> bool:
        return bool(self._response and any(map(_LOG_OUT.search, self._response.xpath("//@href|//@action").getall())))

    @property
    def asks_to_log_in(self) -> bool:
        asks_for_name = self.first_step is not None and "username" in self.first_step.hints
        return (self.fields is not None or asks_for_name) and not self.offers_log_out

    @property
    def needs_person(self) -> bool:
        """Whether the form also asks for a captcha or a code."""
        if step := self.first_step:
            return asks_for_code([field for field in self._fields if field.form == step.form])
        return self.fields is not None and self.fields.needs_person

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
        last = fields.password if fields else self.first_step
        form = self._forms[last.position] if last else None
        if last is None or response is None or form is None or not last.name:
            return None
        values = {last.name: password if fields else user}
        if fields and fields.user and "readonly" not in self._inputs[fields.user.position].attrib:
            values[fields.user.name] = user
        if (button := _button_of(form)) is not None:
            values |= _press(button)
        try:
            filled = form2request(form, values, click=False if button is None else button, enctype=_URLENCODED)
        except NotImplementedError:
            return None
        # A GET would put the password in a URL, and so in logs. A form that says so is meant for a script to send.
        if (fields and filled.method != "POST") or not filled.url.startswith(("http://", "https://")):
            return None
        if filled.method == "GET":
            return Request(filled.url, headers={"Referer": response.url})
        # As in a browser, the values are sent in the page's own encoding.
        encoding = "utf-8" if response.encoding.startswith("utf") else response.encoding
        pairs = parse_qsl(filled.body.decode(), keep_blank_values=True)
        body = urlencode(pairs, encoding=encoding, errors="xmlcharrefreplace")
        headers = {"Content-Type": _URLENCODED, "Referer": response.url, "Origin": origin_of(response.url)}
        return Request(filled.url, method="POST", headers=headers, body=body)


def has_log_in_field(response: Response) -> bool:
    """A quick test, which spares most pages a parse."""
    return bool(_LOG_IN_FIELD.search(response.body))


def _button_of(form: Any) -> Any:
    """Return the first button that sends the form and is not for something else, such as a forgotten password."""
    controls = form.xpath(".//button | .//input | //button[@form = $id] | //input[@form = $id]", id=form.get("id", " "))
    for control in controls:
        kind = control.get("type", "submit" if control.tag == "button" else "text").lower()
        if kind in ("submit", "image") and not re.search(OTHER_BUTTON, _label_of(control), re.I):
            return control
    return None


def _press(button: Any) -> dict[str, str]:
    """Return an image button's coordinates. A button without a value gets a browser's, or form2request drops it."""
    name = button.get("name")
    if button.get("type", "").lower() == "image":
        return {f"{name}.{axis}" if name else axis: "0" for axis in "xy"}
    if button.get("value") is None:
        button.set("value", "Submit" if button.tag == "input" else "")
    return {}


def _label_of(button: Any) -> str:
    return f"{button.text_content().strip() or button.get('value', '')} {button.get('id', '')}"


def _purpose_of(form: Any) -> str:
    if form is None:
        return ""
    button, path = _button_of(form), form.get("action", "").partition("?")[0]
    return f"{form.get('id', '')} {path} {'' if button is None else _label_of(button)}"


def _is_html(response: TextResponse) -> bool:
    return response.selector.type == "html"


def _is_hidden(element: Any) -> bool:
    """A hidden text field is a trap for robots, and must stay empty. A whole form may be hidden in a dialog."""
    near = (element, element.getparent())
    is_unseen = any(
        "hidden" in each.attrib or _HIDDEN.search(each.get("style", "")) for each in near if each.tag != "form"
    )
    return is_unseen or element.get("type", "").lower() == "hidden"
