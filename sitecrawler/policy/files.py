"""Which linked files are downloaded, as `files=` says."""

import re
from dataclasses import dataclass
from functools import cache
from mimetypes import MimeTypes
from urllib.parse import unquote

from sitecrawler.errors import ArgumentError
from sitecrawler.policy.urls import path_of

# Python's own table is the same on every machine, unlike the system's, but it lacks these.
_MORE_TYPES = {
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/vnd.oasis.opendocument.presentation": ".odp",
    "application/epub+zip": ".epub",
    "application/x-pdf": ".pdf",
    "application/x-zip-compressed": ".zip",
    "application/gzip": ".gz",
    "image/webp": ".webp",
}
_SAYS_NOTHING = ("application/octet-stream", "application/force-download", "application/x-download", "")


@dataclass(frozen=True)
class WantedFiles:
    extensions: frozenset[str] = frozenset()  # without their dots; or "all"

    def __bool__(self) -> bool:
        return bool(self.extensions)

    def includes(self, url: str, media_type: str = "", sent_name: str = "") -> bool:
        """Whether a file is wanted, by its URL, its Content-Type or the name in its Content-Disposition."""
        if not self.extensions or "all" in self.extensions:
            return bool(self.extensions)
        known = {extension_of(path_of(url)), extension_of(sent_name), *extensions_of_type(media_type)}
        return not self.extensions.isdisjoint(known)

    def may_include(self, url: str, media_type: str) -> bool:
        """The same, for a file whose Content-Disposition is not known."""
        return self.includes(url, media_type) or (bool(self) and media_type in _SAYS_NOTHING)

    def describe(self) -> list[str]:
        return sorted(self.extensions)


def parse_wanted_files(value: str) -> WantedFiles:
    names = {name.lstrip("*.") for name in re.split(r"[\s,;]+", value.lower()) if name}
    for name in names:
        if not re.fullmatch(r"[a-z0-9]{1,10}", name):
            raise ArgumentError(f"files cannot have {name!r}.", fix="Give extensions, such as pdf,docx, or all.")
    return WantedFiles(frozenset(names | ({"jpg", "jpeg"} if names & {"jpg", "jpeg"} else set())))


def extension_of(name: str) -> str:
    match = re.search(r"\.([a-z0-9]{1,10})$", name.lower())
    return match[1] if match else ""


def extensions_of_type(media_type: str) -> list[str]:
    """The usual one first."""
    return [] if media_type in _SAYS_NOTHING else [each[1:] for each in _types().guess_all_extensions(media_type)]


def sent_name(content_disposition: str) -> str:
    """The file name that a Content-Disposition header suggests, without any folders."""
    from email.message import Message  # reader processes import this module, and start faster without
    from email.utils import collapse_rfc2231_value

    message = Message()
    message["Content-Disposition"] = content_disposition
    # The encoded form comes last among the parameters, and RFC 6266 prefers it.
    names = [value for name, value in message.get_params([], "Content-Disposition") if name == "filename"]
    name = collapse_rfc2231_value(names[-1]) if names else ""
    return re.split(r"[/\\]", unquote(name))[-1]


@cache
def _types() -> MimeTypes:
    types = MimeTypes()
    for media_type, extension in _MORE_TYPES.items():
        types.add_type(media_type, extension)
    return types
