"""Replacing the crawl's secrets with placeholders where a site repeats them, and restoring them in requests.

A placeholder stands for a cookie, a header or a password by its name, not for one value. So a link stays the same
link when the session changes, and is requested with the current session.
"""

import json
import re
from base64 import b64decode
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import blake2b
from html.entities import codepoint2name
from typing import Any
from urllib.parse import quote

from sitecrawler.config.seeds import PLACEHOLDER
from sitecrawler.net.cookies import pairs_of
from sitecrawler.recent import Recent
from sitecrawler.urls.parts import path_of, readable, resolve, site_of

# The meta key of a request whose response is never stored, and is to be left as the site sent it.
UNREDACTED = "sitecrawler_unredacted"

_MOST_TOKENS = 100  # some sites change a cookie with each response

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


class Redactor:
    """Redacts the secrets that its `note_` methods were given. It is falsy while it has none."""

    def __init__(self, seed_urls: Sequence[str] = ()) -> None:
        # Unknown to sites. Otherwise a page could write a placeholder in a link, and so have the secret sent there.
        self.salt = ""
        self.is_logged_in = False  # until then, cookies open nothing and are no secrets
        self._seeds = "\n".join(seed_urls[:100])
        self._lasting: dict[bytes, Secret] = {}  # passwords and stored tokens, by placeholder; never evicted
        self._tokens: OrderedDict[Secret, bytes] = OrderedDict()  # with their placeholders, least recently used first
        self._values: Recent[bytes, str] = Recent(10_000)  # each placeholder's newest value
        self._content_ids: Recent[str, bool] = Recent(1000)

    def __bool__(self) -> bool:
        return bool(self._lasting or self._tokens)

    def note_password(self, name: str, password: str) -> None:
        self._lasting[_placeholder(self.salt, name)] = self._password(password)

    def note_stored_token(self, name: str, token: str) -> None:
        self._lasting[_placeholder(self.salt, name)] = Secret(token)

    def note_header(self, url: str, name: str, value: str) -> None:
        """Take note of a header that logs in a request for this URL."""
        if name == "Cookie":
            self.note_cookies(url, pairs_of(value).items())
            return
        scheme, _, token = value.rpartition(" ")
        secrets = list(_token_secrets(name, token, is_session=True))
        with suppress(ValueError):
            if scheme.lower() == "basic" and (password := b64decode(token).decode().partition(":")[2]):
                secrets = [Secret(token), self._password(password)]
        self._note(url, name, secrets)

    def note_cookies(self, url: str, cookies: Iterable[tuple[str, str]], *, from_log_in: bool = False) -> None:
        """Take note of the cookies that are sent to this URL or set by it, or that a log-in has left for it."""
        for name, value in cookies if self.is_logged_in else ():
            is_session = bool(_SESSION_NAME.search(name))
            secrets = _token_secrets(name, value, is_session=is_session)
            if secrets and not is_session and self._is_content_id(url, name, secrets[0], from_log_in):
                self._content_ids[secrets[0].value] = True
            else:
                self._note(url, name, secrets)

    def redact(self, data: bytes, encoding: str = "utf-8") -> bytes:
        known = [*((secret, placeholder) for placeholder, secret in self._lasting.items()), *self._tokens.items()]
        found = [(secret, placeholder) for secret, placeholder in known if _longest_run(secret.value) in data]
        for secret, placeholder in sorted(found, key=lambda each: -len(each[0].value)):
            data = _pattern(secret, encoding).sub(partial(_replace, secret.value.encode(), placeholder), data)
        return data

    def redact_text(self, text: str) -> str:
        return self.redact(text.encode(errors="surrogatepass")).decode(errors="surrogatepass") if self else text

    def restore(self, data: bytes, *, is_form: bool = False) -> bytes:
        """Put the secrets back. A placeholder whose secret this run does not have stays as it is."""

        def value_of(match: re.Match[bytes]) -> bytes:
            value = self._lasting[match[1]].value if match[1] in self._lasting else self._values.get(match[1])
            for _ in range(int(match[2]) + is_form):
                value = value and quote(value, safe="")
            return value.encode() if value else match[0]

        return PLACEHOLDER.sub(value_of, data) if self else data

    def restore_url(self, url: str) -> str:
        return (resolve(self.restore(url.encode()).decode()) or url) if "redacted" in url else url

    def _password(self, password: str) -> Secret:
        """A password that is an ordinary word, or is in a seed, counts only where the page calls it the password."""
        if password in self._seeds or _WORDS.fullmatch(password):
            return Secret(password, f"(?i:{_PASSWORD}{_IS}|{_IN_PASSWORD_FIELD})", _WORD_END)
        return Secret(password, _WORD_START, _WORD_END)

    def _is_content_id(self, url: str, name: str, secret: Secret, from_log_in: bool) -> bool:
        """Whether a cookie only remembers a page, as "last viewed" does. One placeholder would merge all such pages."""
        if from_log_in:
            return f"/{secret.value}" in path_of(url)
        if secret in self._tokens:
            return False
        if self._content_ids.get(secret.value) or secret.value in url:
            return True
        has_changed = self._values.get(_placeholder(self.salt, f"{site_of(url)} {name} 0")) is not None
        return has_changed and bool(_UUID.fullmatch(secret.value))

    def _note(self, url: str, name: str, secrets: Iterable[Secret]) -> None:
        for number, secret in enumerate(secrets):
            placeholder = _placeholder(self.salt, f"{site_of(url)} {name} {number}")
            self._values[placeholder] = secret.value
            self._tokens.setdefault(secret, placeholder)
            self._tokens.move_to_end(secret)
            if len(self._tokens) > _MOST_TOKENS:
                self._tokens.popitem(last=False)


@lru_cache(maxsize=1000)
def _placeholder(salt: str, name: str) -> bytes:
    """It is shaped like a session ID, so that `normalise` treats it as one. `_replace` adds the last digit."""
    return b"redacted" + blake2b(f"{salt} {name}".encode()).hexdigest()[:17].encode()


def _replace(value: bytes, placeholder: bytes, match: re.Match[bytes]) -> bytes:
    """The digit after the placeholder says how many times the value was percent-encoded."""
    spelling = match[1]
    is_encoded = b"%" in spelling and spelling != value
    times = is_encoded + (b"%25" in spelling and b"%" not in value)
    return b"%s%s%d" % (match[0].removesuffix(spelling), placeholder, times)


@lru_cache(maxsize=200)
def _token_secrets(name: str, sent: str, *, is_session: bool) -> tuple[Secret, ...]:
    """Return the secrets in the value of a cookie or a header. A preference, such as `lang=en`, has none."""
    value = readable(sent.strip('"'))
    if not is_session and _ADDRESS.match(value):
        return ()
    if not is_session and _UUID.fullmatch(value):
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
    elif isinstance(value, str) and _SESSION_NAME.search(name) and _is_random(value):
        yield name, value.removeprefix("Bearer ")


def _is_random(value: str) -> bool:
    changes = len(_CHANGE_OF_KIND.findall(value))
    return bool(_LONG_RUN.search(value)) or (len(value) >= 12 and changes >= max(4, len(value) / 8))


@lru_cache(maxsize=500)
def _longest_run(value: str) -> bytes:
    """For a quick test before the pattern: every spelling keeps the value's letters and digits."""
    runs: list[str] = _RUN.findall(value)
    return max(runs, key=len, default="").encode()


@lru_cache(maxsize=200)
def _pattern(secret: Secret, encoding: str) -> re.Pattern[bytes]:
    """Group 1 is the value: as it is, or escaped for a URL, for HTML or for JSON."""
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
