"""Telling which of a crawl's passwords, cookies and tokens are secrets, and finding them in a page."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from html.entities import codepoint2name
from typing import Any

from sitecrawler.urls.parts import readable

_SESSION_NAME = re.compile(
    r"sess(?:ion)?[-_.]?id|(?:sess|session|sid|token|auth|authorization|key|ticket|jwt|secret|[cx]srf)$", re.I
)
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.I)
_WORDS = re.compile(r".{,4}|[^\W\d_]{,20}|[A-Za-z]{1,9}[ '-][A-Za-z]{1,9}|\d{,9}", re.S)
_CHANGE_OF_KIND = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
_RUN = re.compile(r"[A-Za-z0-9]+")
_ADDRESS = re.compile(r"/|https?://|[\w.+-]+@[\w-]+\.")

_PASSWORD = r"(?:pass(?:word|wd|phrase)?|pwd|密码)"
_IS = r"""["']?(?:\s*(?:[=:]|：|is\b|<[^<>]{1,200}>)){1,6}\s*["']?"""  # between a name and its value
_IN_PASSWORD_FIELD = rf"""<input\b(?=[^<>]{{,500}}{_PASSWORD})[^<>]{{,500}}\svalue\s*=\s*["']?"""
_WORD_START, _WORD_END = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{2}))", r"(?![A-Za-z0-9])"


@dataclass(frozen=True)
class Secret:
    value: str
    # Regular expressions for what must stand around a value that could also be a part of the content.
    before: str = ""
    after: str = ""

    def may_be_in(self, data: bytes) -> bool:
        """A quick test. Every spelling keeps the value's letters and digits."""
        return _longest_run(self.value) in data

    def pattern(self, encoding: str) -> re.Pattern[bytes]:
        """Group 1 is the value: as it is, or escaped for a URL, for HTML or for JSON."""
        return _pattern(self, encoding)


def password_secret(password: str, *, is_public_word: bool = False) -> Secret:
    """A password that is an ordinary word counts only where the page calls it the password."""
    if is_public_word or _WORDS.fullmatch(password):
        return Secret(password, f"(?i:{_PASSWORD}{_IS}|{_IN_PASSWORD_FIELD})", _WORD_END)
    return Secret(password, _WORD_START, _WORD_END)


def names_session(name: str) -> bool:
    return bool(_SESSION_NAME.search(name))


def is_uuid(value: str) -> bool:
    return bool(_UUID.fullmatch(value))


@lru_cache(maxsize=200)
def token_secrets(name: str, sent: str, *, is_session: bool) -> tuple[Secret, ...]:
    """Return the secrets in the value of a cookie or a header. A preference, such as `lang=en`, has none."""
    value = readable(sent.strip('"'))
    if not is_session and _ADDRESS.match(value):
        return ()
    if not is_session and is_uuid(value):
        return (Secret(value, "(?:=|%3[Dd])"),)  # in a path it is the ID of an account or a document
    if _is_random(value):
        # Links may repeat an ID without the signature or the server's name that the cookie adds to it.
        parts = [run for run in _LONG_RUN.findall(value) if run != value] if is_session else []
        return tuple(map(Secret, [value, *parts]))
    if not is_session or len(value) < 6:
        return ()
    if _WORDS.fullmatch(value):
        return (Secret(value, f"(?i:{re.escape(name)}{_IS})", _WORD_END),) if len(value) >= 8 else ()
    return (Secret(value, _WORD_START, _WORD_END),)


def stored_tokens(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yield the names and values of the tokens in an item of a browser's storage, which is often JSON."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, dict):
        for key, each in value.items():
            yield from stored_tokens(f"{name}.{key}", each)
    elif isinstance(value, str) and names_session(name) and _is_random(value):
        yield name, value.removeprefix("Bearer ")


def _is_random(value: str) -> bool:
    changes = len(_CHANGE_OF_KIND.findall(value))
    return bool(_LONG_RUN.search(value)) or (len(value) >= 12 and changes >= max(4, len(value) / 8))


@lru_cache(maxsize=500)
def _longest_run(value: str) -> bytes:
    runs: list[str] = _RUN.findall(value)
    return max(runs, key=len, default="").encode()


@lru_cache(maxsize=200)
def _pattern(secret: Secret, encoding: str) -> re.Pattern[bytes]:
    value = b"".join(_spellings(character, encoding) for character in secret.value)
    return re.compile(b"%s(%s)%s" % (secret.before.encode(), value, secret.after.encode()))


def _spellings(character: str, encoding: str) -> bytes:
    if character.isascii() and character.isalnum():
        return character.encode()
    code = ord(character)
    encoded = {character.encode(each, "xmlcharrefreplace") for each in ("utf-8", encoding)}
    escapes = ["".join(f"%(?:25)?{byte:02x}" for byte in each) for each in encoded]
    escapes += [f"&#0*{code};", f"&#x0*{code:x};", f"&{codepoint2name.get(code, 'apos' if code == 39 else '#')};"]
    escapes += [rf"\\u{code:04x}", re.escape(json.dumps(character)[1:-1]), *([r"\+"] if character == " " else [])]
    return b"(?:(?i:%s)|\\\\?(?:%s))" % ("|".join(escapes).encode(), b"|".join(map(re.escape, encoded)))
