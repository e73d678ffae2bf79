"""Reading the pages of a log-in: which fields take the name and the password, and what the site answered."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard
from urllib.parse import parse_qsl, urlencode

from form2request import form2request  # type: ignore[import-untyped]
from scrapy import Request
from scrapy.http import HtmlResponse, Response, TextResponse

from sitecrawler.urls.actions import is_action
from sitecrawler.urls.parts import origin_of, path_of
from sitecrawler.urls.responses import SHORT_PAGE, looks_like_log_in

_TEXT_TYPES = ("", "text", "email", "tel", "number")
_USER = re.compile(r"user|login|logon|mail|account|acct|name|ident|member|phone|mobile|\b(?:log|uid)\b", re.I)
_FOR_A_PERSON = re.compile(
    r"captcha|one-time-code|(?<![a-z])t?otp|2fa|(?:verif\w*|check|auth|sec|sms|\bv)[-_]?code", re.I
)
_SIGN_UP = re.compile(r"new-password|regist|sign[-_]?up", re.I)
_OTHER_PURPOSE = re.compile(r"regist|sign.?up|subscri|newsletter|search|forg[eo]t|reset|注册|订阅|搜索", re.I)
_GOES_ON = re.compile(r"\b(?:log.?[io]n|sign.?in|next|continue)\b|登\s*[录陆]|下一步", re.I)

# The label of a button that does not send the log-in. The browser uses this pattern too.
OTHER_BUTTON = r"show|hide|forg[eo]t|regist|sign.?up|cancel|\bback\b|忘记|注册|取消|返回"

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

_STEP = re.compile(r"/(?:o?auth2?|token|sessions?|callback)(?:/|$)", re.I)


@dataclass(frozen=True)
class Field:
    """A visible `<input>`."""

    position: int  # among the fields that were given
    form: int  # the same for the fields of one form
    type: str
    name: str
    hints: str  # its id and its autocomplete attribute
    purpose: str = ""  # its form's id and its action's path, and the label of the button that sends it

    def suggests(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(f"{self.name} {self.hints}"))


@dataclass(frozen=True)
class LoginFields:
    password: Field
    user: Field | None  # a form may ask for the password alone
    needs_person: bool  # it also asks for a captcha or a code


def login_fields(fields: Sequence[Field]) -> LoginFields | None:
    """Return the fields of the page's log-in form. One with two passwords signs up, or changes the password."""
    forms = [[field for field in fields if field.form == form] for form in dict.fromkeys(each.form for each in fields)]
    forms = [form for form in forms if sum(field.type == "password" for field in form) == 1]
    if not forms:
        return None
    form = min(forms, key=lambda form: (any(field.suggests(_SIGN_UP) for field in form), abs(len(_texts(form)) - 1)))
    password = next(field for field in form if field.type == "password")
    before = [field for field in _texts(form) if field.position < password.position]
    user = max(
        before, key=lambda field: ("username" in field.hints, field.suggests(_USER), field.position), default=None
    )
    return LoginFields(password, user, asks_for_code([field for field in form if field is not user]))


def lone_user_field(fields: Sequence[Field], *, is_log_in_page: bool) -> Field | None:
    """Return the name field of a log-in that asks for the password only in a second step.

    The page's address, the field or its form must say that it logs in, since an e-mail field may be for a newsletter.
    """
    with_password = {field.form for field in fields if field.type == "password"}
    texts = [field for field in _texts(fields) if field.form not in with_password and not _has_other_use(field)]
    going_on = [field for field in texts if "username" in field.hints or _GOES_ON.search(field.purpose)]
    named = [field for field in going_on or texts if field.type == "email" or field.suggests(_USER)]
    found = (named or going_on) if is_log_in_page else named if going_on else []
    return found[0] if len(found) == 1 else None


def _has_other_use(field: Field) -> bool:
    return field.suggests(_FOR_A_PERSON) or bool(_OTHER_PURPOSE.search(f"{field.name} {field.hints} {field.purpose}"))


def asks_for_code(fields: Sequence[Field], form: int | None = None) -> bool:
    """Whether one of the fields, of this form or else of any, takes a captcha's answer or a second factor."""
    return any(field.suggests(_FOR_A_PERSON) for field in _texts(fields) if form in (None, field.form))


def _texts(fields: Sequence[Field]) -> list[Field]:
    return [field for field in fields if field.type in _TEXT_TYPES]


class LoginPage:
    """A response's log-in form, if it has one, and what the page says about being logged in."""

    def __init__(self, response: Response) -> None:
        # Anything but HTML is read as an empty page.
        self._response = response if _is_html(response) else HtmlResponse(response.url)
        inputs = self._response.xpath("//input[not(@disabled)]")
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
        return bool(_SCRIPT.search(self._response.body))

    @property
    def offers_log_out(self) -> bool:
        return any(map(_LOG_OUT.search, self._response.xpath("//@href|//@action").getall()))

    @property
    def asks_to_log_in(self) -> bool:
        asks_for_name = self.first_step is not None and "username" in self.first_step.hints
        return (self.fields is not None or asks_for_name) and not self.offers_log_out

    @property
    def needs_person(self) -> bool:
        """Whether the form also asks for a captcha or a code."""
        if step := self.first_step:
            return asks_for_code(self._fields, step.form)
        return self.fields is not None and self.fields.needs_person

    @property
    def asks_for_code(self) -> bool:
        return asks_for_code(self._fields) and not self.offers_log_out

    @property
    def tells_of_refusal(self) -> bool:
        """Whether this is a short page that says, in English or Chinese, that a log-in failed."""
        pieces = self._response.xpath("//body//text()[not(parent::script or parent::style)]").getall()
        text = " ".join(" ".join(pieces).split())
        return len(text) < SHORT_PAGE and bool(_REFUSAL.search(text)) and not self.offers_log_out

    def submission(self, user: str, password: str) -> Request | None:
        """Return the request that the filled form would send, or None if it takes a script to send it."""
        fields, response = self.fields, self._response
        last = fields.password if fields else self.first_step
        form = self._forms[last.position] if last else None
        if last is None or form is None or not last.name:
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
    """Whether the page may have a log-in form. This quick test spares most pages a parse."""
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


def _is_html(response: Response) -> TypeGuard[TextResponse]:
    return isinstance(response, TextResponse) and response.selector.type == "html"


def _is_hidden(element: Any) -> bool:
    """A hidden text field is a trap for robots, and must stay empty. A whole form may be hidden in a dialog."""
    near = (element, element.getparent())
    is_unseen = any(
        "hidden" in each.attrib or _HIDDEN.search(each.get("style", "")) for each in near if each.tag != "form"
    )
    return is_unseen or element.get("type", "").lower() == "hidden"


@dataclass(frozen=True)
class LoginResult:
    """What the site showed after the form was sent."""

    status: int  # of the response to the form itself, before any redirect
    seems_refused: bool = False  # the form is shown again, or the page says that the log-in failed
    asks_for_code: bool = False


def is_log_in_step(url: str) -> bool:
    """Whether a request for this URL may be a part of logging in."""
    return looks_like_log_in(url) or bool(_STEP.search(path_of(url)))


def ends_log_in(url: str) -> bool:
    """Whether a log-in must stop short of this URL. Many lead to an admin area, where a visit alone changes things.

    The query is not looked at, since a log-in's own steps pass tokens in it.
    """
    return is_action(url.partition("?")[0]) and not is_log_in_step(url)
