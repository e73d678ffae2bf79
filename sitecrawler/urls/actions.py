"""Telling from the words of a URL or of a link's text whether following it changes the site, or only reads.

No list of words is complete, so a logged-in crawl does not rely on these to keep it safe: `content.safety` asks for
evidence that a link reads. They rule out the plain cases, and serve where there is only a URL to go by.
"""

import re
from itertools import pairwise
from urllib.parse import unquote, unquote_plus

from sitecrawler.urls.parts import target_of

_VERBS = frozenset(
    "accept activate add approve assign ban block bookmark cancel clear close confirm create deactivate del delete "
    "destroy disable dismiss edit empty enable favorite flag follow hide install join leave like lock mark merge move "
    "pin publish purge reject remove rename reopen reset restore revert revoke rollback save send set spam star submit "
    "subscribe toggle trash undo update vote watch "
    "löschen loeschen entfernen supprimer eliminar borrar excluir elimina verwijderen удалить".split()
)
_GLUED = re.compile(r"(?:delete|remove|approve)[a-z]{3,}|mark(?:all|patrol|read)[a-z]*|(?:up|down)vote|addto[a-z]+")
_CHINESE_AND_JAPANESE = "删除|刪除|削除|移除|清空|取消|编辑|修改|置顶|锁定|收藏|关注|点赞|设为|加入|审核|屏蔽|标记"
_LOG_OUT = re.compile(
    r"(?:\w+ )?(?:(?:log|sign) ?(?:in ?|me )?(?:out|off)|abmelden|ausloggen|d[eé]connexion|uitloggen"
    r"|cerrar sesi[oó]n|выйти|выход|ログアウト|로그아웃)(?: \w+)?|(?:安全|用户)?(?:退出|注销|登出)(?:登[录陆]|系统)?"
)
_EXIT_WORDS = frozenset("exit quit salir sair esci".split())
_MANUALS = frozenset(
    "doc docs documentation manual man reference guide help faq kb tutorial commands glossary src blob tree".split()
)
_BEFORE_A_NAME = frozenset("wiki blog news article articles tag tags category author".split())
_READS = _MANUALS.union(
    "view show read open see go list search find details detail more continue link permalink here download".split()
)
_READS_IN_CHINESE = re.compile("详情|詳情|詳細|详细|查看|阅读|閱讀|全文|更多|下载|浏览")
_ADMIN_AREA = re.compile(r"(?:site)?admin(?:istrator|cp|[-_]?(?:panel|ajax|post))?|adm|modcp|mcp", re.I)
_COMMAND_PARAMETER = re.compile(r"(?:\w*_|ve|fuse|sub)?(?:action|task|cmd)2?|a|ac|act|do|op|sa|mode?|method|command")
_COMMAND = re.compile(rf"[?&;](?:{_COMMAND_PARAMETER.pattern})=([^&;#]*)")
_TOKEN_PAIR = re.compile(
    r"(?:[\w.-]*(?:nonce|[cx]srf[\w-]*)|_*(?:(?:authenticity|security|form|edit|xf|requestverification)[_-]?)?token"
    r"|sectok|sesskey|sesc|form_?(?:hash|key)|logouthash|\w*post_key)=(?!0x)(?=.*(?:\d|(?-i:[a-z][A-Z])))\S{6,}"
    # A short `hash` signs a link, while a long one names a commit or a file. Some tokens have a random name.
    r"|hash=[\da-f]{8}|[\da-f]{32}=1|(?=[a-f]*\d)[\da-f]{7,12}=[\da-f]{32}",
    re.I,
)
_SCRIPT = re.compile(r"\.(?:php|aspx?|ashx|jsp|do|action|cgi|pl|cfm|html?)$", re.I)
_WORD = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])")
_LONGEST_COMMAND = 3  # words


def words_of(text: str) -> list[str]:
    """The words of `markAllRead`, `mark_all_read` or "Mark all read"."""
    return [word.lower() for word in _WORD.findall(text)]


def says_change(name: str) -> bool:
    """Whether a link's name or a part of an address is a command, such as "Delete", "Mark all read" or "退出"."""
    words = words_of(name)
    if not 0 < len(words) <= _LONGEST_COMMAND + 1:
        return False
    if len(name) <= 6 and re.search(_CHINESE_AND_JAPANESE, name):
        return True
    ends = (words[0], words[-1]) if len(words) <= 2 else (words[0],)
    return _logs_out(name) or words[0] in _EXIT_WORDS or any(_is_verb(word) for word in ends)


def says_read(name: str) -> bool:
    """Whether a short name has a word for reading, such as "View" or "详情", and none for changing."""
    words = words_of(name)
    has_word = not _READS.isdisjoint(words) or (len(name) <= 6 and bool(_READS_IN_CHINESE.search(name)))
    return has_word and len(words) <= _LONGEST_COMMAND and not any(map(_is_verb, words))


def is_in_a_manual(url: str) -> bool:
    """Whether the last part of a plain path is a name that an author chose, as in `/docs/delete` or `/wiki/Exit`."""
    target = target_of(url)
    *before, _ = target.lower().rstrip("/").split("/")
    is_under_a_date = len(before) > 2 and all(map(str.isdecimal, before[-2:])) and len(before[-1]) == 2
    is_named = is_under_a_date or "".join(before[-1:]) in _BEFORE_A_NAME or not _MANUALS.isdisjoint(before)
    return is_named and "?" not in target


def is_signed_or_leaves(url: str) -> bool:
    """Whether the URL has a CSRF token, logs out, or leads into an admin area."""
    segments, pairs = _parts_of(url)
    is_named = is_in_a_manual(url) and not (segments and segments[-1].islower() and _MANUALS.isdisjoint(segments))
    return (
        any(_TOKEN_PAIR.fullmatch(f"{name}={value}") or _logs_out(name) for name, value in pairs)
        or any(_logs_out(value) or value == "admin" for name, value in pairs if _COMMAND_PARAMETER.fullmatch(name))
        or any(_logs_out(value) for name, value in pairs if name in ("page", "route", "r") or ":" in value)
        or any(_logs_out(segment) for segment in segments if not is_named or ":" in segment)
        or "wp-admin" in segments
        or any(
            _ADMIN_AREA.fullmatch(segment) and before not in ("author", "user", "users", "tag", *_MANUALS)
            for before, segment in pairwise(["", *segments[:3]])
        )
    )


def commands_a_change(url: str) -> bool:
    """Whether the query has a command such as `action=edit`. On an open wiki, an edit form locks its page."""
    return any(says_change(unquote(value)) for value in _COMMAND.findall(url))


def is_action(url: str) -> bool:
    """Whether the address alone says that a logged-in request for it may change the site or end the session."""
    if is_signed_or_leaves(url) or commands_a_change(url):
        return True
    segments, pairs = _parts_of(url)
    if any(map(says_read, _COMMAND.findall(url))):
        return False
    # A part with hyphens, or with capitals and underscores, is a title.
    # What follows a word for reading is a subject, unless it also follows an ID.
    names = [segment for segment in segments if "-" not in segment and ("_" not in segment or segment.islower())]
    if is_in_a_manual(url) and not any(segment.isdecimal() for segment in segments[-2:] if len(segment) != 2):
        names = []
    names += [name for name, value in pairs if value not in ("0", "false") and "_" not in name]
    routes = [value for name, value in pairs if name in ("q", "r", "route") and "/" in value]
    names += [part for route in routes for part in route.split("/")]
    if any(value.isdecimal() for _, value in pairs):  # there is a thing to act on
        names += [value for _, value in pairs if value.islower() and value.isalpha()]
    return any(says_change(name) and name not in _EXIT_WORDS for name in names)


def _is_verb(word: str) -> bool:
    return word in _VERBS or (word[:2] == "un" and word[2:] in _VERBS) or bool(_GLUED.fullmatch(word))


def _logs_out(text: str) -> bool:
    return bool(_LOG_OUT.fullmatch(" ".join(words_of(text.rpartition(":")[2]))))


def _parts_of(url: str) -> tuple[list[str], list[tuple[str, str]]]:
    """The segments of the path and of a `#/route`, without their extensions, and the parameters."""
    target, _, route = target_of(url).partition("#")
    (path, _, query), (route, _, route_query) = target.partition("?"), route.lstrip("!").partition("?")
    segments = [_SCRIPT.sub("", unquote(part).partition(";")[0]) for part in f"{path}/{route}".split("/") if part]
    pairs = (unquote_plus(pair).partition("=") for pair in re.split("[&;]", f"{query}&{route_query}") if pair)
    return segments, [(name.lower(), value) for name, _, value in pairs]
