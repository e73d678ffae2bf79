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


@dataclass(frozen=True)
class Field:
    """An `<input>` that is in view."""

    position: int  # among the fields that were given
    form: int  # the same for the fields of one form
    type: str
    name: str
    hints: str  # its id and its autocomplete attribute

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


def lone_user_field(fields: Sequence[Field]) -> Field | None:
    """Return the name field of a log-in that asks for the password only in a second step."""
    named = [field for field in _texts(fields) if field.type == "email" or field.suggests(_USER)]
    return named[0] if len(named) == 1 else None


def asks_for_code(fields: Sequence[Field]) -> bool:
    """Whether one of the fields takes a captcha's answer or a second factor."""
    return any(field.suggests(_FOR_A_PERSON) for field in _texts(fields))


def _texts(fields: Sequence[Field]) -> list[Field]:
    return [field for field in fields if field.type in _TEXT_TYPES]
