"""Deciding whether a request from a logged-in page's scripts, or from a press, only reads or may change the site."""

import json
import re
from enum import Enum, auto
from typing import Any
from urllib.parse import parse_qsl

from sitecrawler.urls.actions import is_action, says_change
from sitecrawler.urls.lists import PAGING
from sitecrawler.urls.parts import path_of, target_of

_READS = frozenset(
    "autocomplete browse count describe fetch filter find get list load lookup mget msearch queries query read "
    "retrieve search select show suggest suggestions view".split()
)
# A name with one of these is no read, whatever else it says: `saveSearch`, `markRead`, `/list/add`.
_WRITES = frozenset(
    "add clear create delete dismiss edit import increment insert log mark mutation new put record remove "
    "rename reset save saved send set submit subscribe toggle track update upload write".split()
)
_COMMAND_KEYS = ("action", "method", "op", "cmd", "operationName")
_MESSAGE_KEYS = (*_COMMAND_KEYS, "type", "event", "command", "target")
_PAYLOAD_KEYS = ("payload", "data")
_NAME = re.compile(r"[\w .:/-]{1,60}")
_ENVELOPE = re.compile(r"^\d+(?:/[^,]*,\d*)?|\x1e$")  # of Socket.IO and of SignalR
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_GRAPHQL_START = re.compile(r"\s*(?:\{|(?:query|fragment|mutation|subscription)\b[^{]*\{)")
_GRAPHQL_TEXT = re.compile(r'"""[\s\S]*?"""|"(?:\\.|[^"\\])*"|#.*')
_MUTATION = re.compile(r"(?:^|\})[\s,]*mutation\b")
# An app that cannot renew its access token shows only its log-in page.
_RENEWS_TOKEN = re.compile(r"(?:auth|token|session|jwt)/refresh/?$|refresh[-_]?token/?$", re.I)
_STATIC_FILE = re.compile(r"\.(?:m?js|css|wasm)$")
_POSTBACK_KEYS = ("__EVENTTARGET", "__EVENTARGUMENT")  # with which ASP.NET names the control that was pressed
_AFTER_AN_ID = re.compile(r"/\d+/[^\d/]")
_ABOUT_COOKIES = re.compile("consent|cookie|gdpr|privacy", re.I)


class Press(Enum):
    """What is done to a page."""

    SCROLL = auto()
    PAGER = auto()  # a control whose words or shape are plainly a pager's
    GUESS = auto()  # one that only stands where a pager would
    ASKED = auto()  # by the arguments `click` and `scroll`
    REFUSAL = auto()  # of cookies


def may_send(press: Press, method: str, url: str, body: str, *, is_logged_in: bool) -> bool:
    """Whether a request that a press has caused may leave. The less is known of the control, the more it must show."""
    if press is Press.REFUSAL:
        is_plain_read = only_reads(method, url, body) and not _AFTER_AN_ID.search(path_of(url))
        return not is_logged_in or is_plain_read or bool(_ABOUT_COOKIES.search(path_of(url)))
    if press is Press.ASKED and not is_logged_in:
        return True
    calls = [dict(parse_qsl(target_of(url).partition("?")[2])) | call for call in _calls_in(body)]
    commands = [str(call[key]) for call in calls for key in (*_COMMAND_KEYS, *_POSTBACK_KEYS) if key in call]
    names = [path_of(url).rstrip("/").rpartition("/")[2].partition(".")[0], *commands]
    if method not in ("GET", "HEAD", "POST") or any(map(_mutates, calls)):
        return False
    asks_for_a_page = bool(PAGING.search(url) or PAGING.search(body))
    if not is_logged_in:
        is_command = any(map(says_change, names)) and not any(map(_names_a_read, map(_words, names)))
        return not is_command and (press is not Press.GUESS or asks_for_a_page or only_reads(method, url, body))
    names += [name for call in calls for name, value in call.items() if value and len(_words(name)) == 1]
    names += [part for command in commands for part in re.split("[$:]|btn|lnk", command)]
    if is_action(url) or (method == "POST" and any(says_change(name) or _is_write(name) for name in names)):
        return only_reads(method, url, body)
    is_plain = press in (Press.SCROLL, Press.ASKED) or (press is Press.PAGER and not _AFTER_AN_ID.search(path_of(url)))
    return asks_for_a_page or (is_plain and only_reads(method, url, body))


def _mutates(call: dict[str, Any]) -> bool:
    return "_method" in call or bool(_MUTATION.search(_graphql_in(call) or ""))


def only_reads(method: str, url: str, body: str) -> bool:
    """Whether a script's request plainly leaves the site as it is."""
    if method in ("GET", "HEAD", "OPTIONS"):
        return method == "OPTIONS" or bool(_STATIC_FILE.search(path_of(url))) or not is_action(url)
    if method != "POST" or is_action(url):
        return False
    query = dict(parse_qsl(target_of(url).partition("?")[2]))
    return all(_call_reads(path_of(url), query | call) for call in _calls_in(body))


def plainly_writes(message: str | bytes) -> bool:
    """Whether a message on a WebSocket names a change.

    A POST is blocked unless it plainly reads, but a message passes unless it plainly writes: an app cannot open its
    socket or load its data without messages that name no action, such as heartbeats.
    """
    text = message if isinstance(message, str) else message.decode(errors="replace")
    try:
        return _names_a_write(json.loads(_ENVELOPE.sub("", text)))
    except (ValueError, RecursionError):
        return False


def _names_a_write(data: Any) -> bool:
    if isinstance(data, list):  # the name of an event comes before its arguments
        name = data[3] if len(data) == 5 and isinstance(data[4], dict) else next(iter(data), None)  # 3 in Phoenix
        return _is_write(name) or any(map(_names_a_write, data))
    if not isinstance(data, dict):
        return isinstance(data, str) and data[:1] == "{" and plainly_writes(data)  # JSON inside JSON
    if document := _graphql_in(data):
        return bool(_MUTATION.search(document))
    return any(_is_write(data.get(key)) for key in _MESSAGE_KEYS) or any(
        _names_a_write(data.get(key)) for key in _PAYLOAD_KEYS
    )


def _is_write(name: Any) -> bool:
    words = _words(name) if isinstance(name, str) and _NAME.fullmatch(name) else []
    return "subscribe" not in words and not _WRITES.isdisjoint(words)


def _calls_in(body: str) -> list[dict[str, Any]]:
    """Return the parameters of each call in a body. GraphQL and JSON-RPC send several as a list."""
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return [dict(parse_qsl(body))]
    return [call if isinstance(call, dict) else {} for call in (data if data and isinstance(data, list) else [data])]


def _call_reads(path: str, parameters: dict[str, Any]) -> bool:
    if "_method" in parameters:
        return False
    if document := _graphql_in(parameters):
        return not _MUTATION.search(document) and _WRITES.isdisjoint(_words(path))
    if _RENEWS_TOKEN.search(path) or parameters.get("grant_type") == "refresh_token":
        return True
    commands = [value for key in _COMMAND_KEYS if isinstance(value := parameters.get(key), str)]
    names = [_words(name) for name in commands or [path.rstrip("/").rpartition("/")[2]]]
    return all(_names_a_read(words) for words in names) and _WRITES.isdisjoint(_words(path))


def _graphql_in(parameters: dict[str, Any]) -> str | None:
    """Return the call's GraphQL document without its strings and comments, if it has one."""
    query = parameters.get("query")
    document = _GRAPHQL_TEXT.sub("", query) if isinstance(query, str) else ""
    return document if _GRAPHQL_START.match(document) else None


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _names_a_read(words: list[str]) -> bool:
    """`read` and `view` at the end, as in `/messages/7/read`, record that something was seen."""
    is_noted = bool(words) and words[-1] in ("read", "view", "select")
    return not is_noted and not _READS.isdisjoint(words) and _WRITES.isdisjoint(words)
