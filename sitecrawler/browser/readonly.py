"""Deciding whether a request from a logged-in page's scripts only reads, or may change the site."""

import json
import re
from typing import Any
from urllib.parse import parse_qsl

from sitecrawler.urls.actions import is_action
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
