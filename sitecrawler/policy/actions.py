"""Telling the links that change a site from those that show it.

A word alone proves nothing, since articles are written about deleting and logging out. It counts where
software puts a command: as a parameter, or as a part of the path that says nothing else.
"""

import re
from urllib.parse import unquote, unquote_plus

from sitecrawler.policy.urls import target_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These are commands wherever they stand alone.
_COMMANDS = _words(
    "delete del remove destroy erase purge trash untrash undelete revert rollback undo edit approve unapprove "
    "disapprove reject unpublish activate deactivate enable disable uninstall subscribe unsubscribe unwatch unfollow "
    "upvote downvote unlike unstar unlock unban unblock unhide unpin unflag unprotect toggle revoke dismiss reopen "
    "impersonate masquerade markread markpatrolled markallread addtocart "
    "löschen loeschen supprimer eliminar borrar 删除"
)
# These also name pages (`/watch?v=1`, `/archive/2020`), so they need a thing to act on or a parameter such as `action`.
_VERBS = _COMMANDS | _words(
    "add accept archive assign ban block bookmark bump cancel clear clone close confirm decline drop duplicate empty "
    "favorite favourite flag flush follow hide ignore install invite join kill leave like lock mark merge move pin "
    "promote protect publish rate rebuild recover regenerate rename resend reset resolve restart restore retry save "
    "send set spam star sticky submit suspend switch sync update upgrade vote watch"
)
_NOUNS_BEFORE_AN_ID = _words("archive block bookmark flag pin rate set star update watch")
# The other words of a command's name, as in `mark_all_read`.
_OBJECTS = _words(
    "account all as attachment basket by cache cart comment confirm cookies do down draft entry file folder forum "
    "forums from id image item items me member message messages my node notification notifications now order page "
    "photo post product profile read record reply row selected session status task thread to topic topics unread up "
    "user users wishlist"
)
_LOG_OUT = re.compile(
    r"(?:[^:]+:)?(?:(?:user|account|member|session|customer|admin|auth|saml|sso|do|wp|my|用户) ?)?"
    r"(?:(?:log|sign) ?(?:me )?(?:out|off)|end ?session|abmelden|ausloggen|d[eé]connexion|uitloggen|cerrar sesi[oó]n"
    r"|退出|注销|登出|ログアウト)(?: ?(?:user|all|now|page|action|confirm|handler|servlet|登录))?"
)
_ADMIN_AREA = re.compile(r"(?:site)?admin(?:istrator|cp|[-_]?(?:panel|ajax|post))?|adm|modcp|mcp", re.I)

_COMMAND_PARAMETER = re.compile(r"(?:\w*_|ve|fuse|sub)?(?:action|task|cmd)2?|a|ac|act|do|op|sa|mode?|method|command")
# What these hold is a subject, a filter or a place to return to.
_SUBJECT_PARAMETER = re.compile(
    r"[qsptk]|kw|wd|id|ns|\w*(?:query|search|text|title|name|term|word|tag|label|topic|slug|page|article|cat|category"
    r"|filter|status|state|type|sort|order|tab|section|folder|highlight|from|to|target|next|return\w*|redirect\w*"
    r"|destination|back\w*|referr?er|url|uri|path|file)s?"
)
_ROUTE_PARAMETERS = _words("q r s route")
_TOKEN_PARAMETER = re.compile(
    r"[\w.-]*(?:nonce|[cx]srf[\w-]*)|_*(?:(?:authenticity|security|form|edit|xf|requestverification)[_-]?)?token"
    r"|sectok|sesskey|sesc|form_?(?:hash|key)|logouthash|\w*post_key"
)
_RANDOM = re.compile(r"(?!0x)(?=.*(?:\d|[a-z][A-Z]))\S{6,}")
# A short `hash` signs a link, while a long one names a commit or a file. Some tokens have a random name.
_TOKEN_PAIR = re.compile(r"hash=[\da-f]{8}|[\da-f]{32}=1|(?=[a-f]*\d)[\da-f]{7,12}=[\da-f]{32}")

# All that lies under these is reading matter.
_MANUALS = _words(
    "doc docs documentation manual manuals man reference guide guides help faq kb tutorial tutorials howto commands "
    "glossary dictionary src blob tree blame raw"
)
# What directly follows these is a name that an author chose.
_BEFORE_A_NAME = _words("wiki blog news article articles tag tags category topics author search word index.php t")
_BEFORE_A_PERSON = _words("author user users u member members people profile")
_SCRIPT_EXTENSIONS = _words("php asp aspx ashx jsp do action cgi pl cfm")
_ID = re.compile(r"\d+|[\da-f-]{24,36}")
_YEAR = re.compile(r"(?:19|20)\d\d")
_WORD = re.compile(r"[A-Z]?[^\W\dA-Z_]+:?|[A-Z]+(?![a-z]):?|\d+")


def is_action(url: str) -> bool:
    """Whether a logged-in request for this URL may change the site or end the session."""
    target, _, route = target_of(url).partition("#")
    return _is_action(target) or (bool(route) and _is_action(route.lstrip("!")))


def _is_action(target: str) -> bool:
    path, _, query = target.partition("?")
    pairs = [unquote_plus(pair).partition("=")[::2] for pair in re.split("[&;]", query) if pair]
    names_a_thing = any(_ID.fullmatch(value) and name.lower() != "page" for name, value in pairs)
    return _path_acts(unquote(path), names_a_thing) or any(
        _parameter_acts(name.lower(), value) for name, value in pairs
    )


def _split(name: str) -> list[str]:
    """The words of `markAllRead`, `mark_all_read` or `comment.delete`."""
    return [word.lower() for word in _WORD.findall(name)]


def _logs_out(words: list[str]) -> bool:
    return bool(_LOG_OUT.fullmatch(" ".join(words).replace(": ", ":")))


def _is_command(words: list[str]) -> bool:
    """Whether the words are a command and say nothing else, unlike those of `delete-old-records`."""
    if len(words) == 1:
        return words[0] in _COMMANDS
    if not words or not all(word in _VERBS or word in _OBJECTS for word in words):
        return False
    return words[0] in _VERBS or words[-1] in _COMMANDS


def _parameter_acts(name: str, value: str) -> bool:
    if _TOKEN_PAIR.fullmatch(f"{name}={value}") or (_TOKEN_PARAMETER.fullmatch(name) and _RANDOM.fullmatch(value)):
        return True
    words, name_words = _split(value), _split(name)
    if _COMMAND_PARAMETER.fullmatch(name):
        joined = "".join(words)
        glued = any(joined.startswith(verb) and joined[len(verb) :] in _OBJECTS for verb in _VERBS)
        only_shows = not {"view", "show", "list"}.isdisjoint(words[:1]) or joined == "archive"
        return not only_shows and (glued or not _VERBS.isdisjoint(words) or joined == "admin" or _logs_out(words))
    if name in _ROUTE_PARAMETERS and "/" in value and " " not in value:
        return _path_acts(value, names_a_thing=False)
    if _logs_out(name_words) or (_is_command(name_words) and name_words[0] not in ("hide", "set", "ignore")):
        return value.lower() not in ("0", "false", "no")
    if _SUBJECT_PARAMETER.fullmatch(name):
        # A front controller's `page=logout`, or a wiki's `title=Special:UserLogout`.
        return _logs_out(words) and (name in ("page", "p") or (name == "title" and ":" in value))
    return _logs_out(words) or _is_command(words)


def _path_acts(path: str, names_a_thing: bool) -> bool:
    parts = [part.partition(";")[0] for part in path.split("/") if part]
    return any(_part_acts(parts, position, names_a_thing) for position in range(len(parts)))


def _part_acts(parts: list[str], position: int, names_a_thing: bool) -> bool:
    part, earlier, later = parts[position], [part.lower() for part in parts[:position]], parts[position + 1 :]
    before = earlier[-1] if earlier else ""
    stem, _, extension = part.rpartition(".")
    is_script, is_html = bool(stem) and extension.lower() in _SCRIPT_EXTENSIONS, extension.lower() in ("html", "htm")
    words = _split(stem if stem and (is_script or is_html) else part)
    if not words or _is_date(earlier):
        return False
    if part == "wp-admin" or (":" in part and _logs_out(words)):
        return True
    follows_an_id = bool(_ID.fullmatch(before))
    has_object = names_a_thing or (bool(later and _ID.fullmatch(later[0])) and before != "t")
    if not _MANUALS.isdisjoint(earlier) and not (follows_an_id or has_object):
        return False
    is_name = before in _BEFORE_A_NAME and not (is_script or has_object)
    if _logs_out(words):
        return not is_name or (before in ("wiki", "blog", "index.php") and not part.istitle())
    if _ADMIN_AREA.fullmatch(stem if is_script else part) and position < 3 and before not in _BEFORE_A_PERSON:
        return not is_name or (before in ("wiki", "blog", "news") and part.islower())
    is_in_the_middle = bool(later) and not has_object and part[0] != "_" and part not in ("delete", "edit", "remove")
    if is_name or is_in_the_middle or (is_html and not has_object):
        return False
    if _is_command(words):
        return True
    if len(words) == 1 and words[0] in _VERBS:
        return follows_an_id or before in ("cart", "basket") or (has_object and words[0] not in _NOUNS_BEFORE_AN_ID)
    return (is_script or names_a_thing) and "-" not in part and not _COMMANDS.isdisjoint((words[0], words[-1]))


def _is_date(parts: list[str]) -> bool:
    """Whether the path so far ends in a year and a month, or in a day, as it does before a blog post's title."""
    return any(
        len(parts) > length and _YEAR.fullmatch(parts[-length - 1]) and all(map(str.isdecimal, parts[-length:]))
        for length in (1, 2)
    )
