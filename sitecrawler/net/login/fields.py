"""Choosing, among a page's input fields, those that take the user's name and password."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Field:
    """An `<input>` that is in view."""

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


def asks_for_code(fields: Sequence[Field]) -> bool:
    """Whether one of the fields takes a captcha's answer or a second factor."""
    return any(field.suggests(_FOR_A_PERSON) for field in _texts(fields))


def _texts(fields: Sequence[Field]) -> list[Field]:
    return [field for field in fields if field.type in _TEXT_TYPES]
