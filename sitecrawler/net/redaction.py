"""Putting placeholders where a site repeats the crawl's secrets, and putting the secrets back for the site.

A placeholder stands for a cookie, a header or a password by its name, not for one value. So a link stays the same
link when the session changes, and is requested with the session of the day.
"""

import re
from base64 import b64decode
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from hashlib import blake2b
from urllib.parse import quote

from sitecrawler.config.seeds import PLACEHOLDER
from sitecrawler.net.cookies import pairs_of
from sitecrawler.net.secrets import Secret, is_uuid, names_session, password_secret, token_secrets
from sitecrawler.recent import Recent
from sitecrawler.urls.parts import path_of, resolve, site_of

# The meta key of a request whose response is never stored, and is to be left as the site sent it.
UNREDACTED = "sitecrawler_unredacted"

# It is shaped like a session ID, so that `normalise` treats it as one. The last digit says how many times the
# value was percent-encoded.
_MOST_TOKENS = 100  # some sites change a cookie with each response


class Redactor:
    """It knows the secrets that it is told of. While it knows none it is false, and changes nothing."""

    def __init__(self, seed_urls: Sequence[str] = ()) -> None:
        # Unknown to sites. Otherwise a page could write a placeholder in a link, and so have the secret sent there.
        self.salt = ""
        self.is_logged_in = False  # until then, cookies open nothing and are no secrets
        self._seeds = "\n".join(seed_urls[:100])
        self._lasting: dict[bytes, Secret] = {}  # by placeholder
        self._tokens: OrderedDict[Secret, bytes] = OrderedDict()  # with their placeholders, the last used last
        self._values: Recent[bytes, str] = Recent(10_000)  # the newest of each placeholder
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
        secrets = list(token_secrets(name, token, is_session=True))
        with suppress(ValueError):
            if scheme.lower() == "basic" and (password := b64decode(token).decode().partition(":")[2]):
                secrets = [Secret(token), self._password(password)]
        self._note(url, name, secrets)

    def note_cookies(self, url: str, cookies: Iterable[tuple[str, str]], *, from_log_in: bool = False) -> None:
        """Take note of the cookies that are sent to this URL or set by it, or that a log-in has left for it."""
        for name, value in cookies if self.is_logged_in else ():
            is_session = names_session(name)
            secrets = token_secrets(name, value, is_session=is_session)
            if secrets and not is_session and self._is_content_id(url, name, secrets[0], from_log_in):
                self._content_ids[secrets[0].value] = True
            else:
                self._note(url, name, secrets)

    def redact(self, data: bytes, encoding: str = "utf-8") -> bytes:
        known = [*((secret, placeholder) for placeholder, secret in self._lasting.items()), *self._tokens.items()]
        found = [(secret, placeholder) for secret, placeholder in known if secret.may_be_in(data)]
        for secret, placeholder in sorted(found, key=lambda each: -len(each[0].value)):
            data = secret.pattern(encoding).sub(partial(_replace, secret.value.encode(), placeholder), data)
        return data

    def redact_text(self, text: str) -> str:
        return self.redact(text.encode(errors="surrogatepass")).decode(errors="surrogatepass") if self else text

    def restore(self, data: bytes, *, is_form: bool = False) -> bytes:
        """A placeholder whose secret this run does not have stays as it is."""

        def value_of(match: re.Match[bytes]) -> bytes:
            value = self._lasting[match[1]].value if match[1] in self._lasting else self._values.get(match[1])
            for _ in range(int(match[2]) + is_form):
                value = value and quote(value, safe="")
            return value.encode() if value else match[0]

        return PLACEHOLDER.sub(value_of, data) if self else data

    def restore_url(self, url: str) -> str:
        return (resolve(self.restore(url.encode()).decode()) or url) if "redacted" in url else url

    def _password(self, password: str) -> Secret:
        return password_secret(password, is_public_word=password in self._seeds)

    def _is_content_id(self, url: str, name: str, secret: Secret, from_log_in: bool) -> bool:
        """Whether a cookie only remembers a page, as "last viewed" does. One placeholder would merge all such pages."""
        if from_log_in:
            return f"/{secret.value}" in path_of(url)
        if secret in self._tokens:
            return False
        has_changed = self._values.get(_placeholder(self.salt, f"{site_of(url)} {name} 0")) is not None
        return (
            bool(self._content_ids.get(secret.value)) or secret.value in url or (has_changed and is_uuid(secret.value))
        )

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
    return b"redacted" + blake2b(f"{salt} {name}".encode()).hexdigest()[:17].encode()


def _replace(value: bytes, placeholder: bytes, match: re.Match[bytes]) -> bytes:
    spelling = match[1]
    is_encoded = b"%" in spelling and spelling != value
    times = is_encoded + (b"%25" in spelling and b"%" not in value)
    return b"%s%s%d" % (match[0].removesuffix(spelling), placeholder, times)
