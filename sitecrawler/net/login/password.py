"""Getting the password, and deciding where it may go."""

import getpass
import os
import sys
from collections.abc import Iterable

from sitecrawler.errors import ArgumentError
from sitecrawler.urls.parts import site_of

VARIABLE = "SITECRAWLER_PASSWORD"


def ask_password(user: str = "") -> str:
    """Return the password from the environment, or else from a prompt.

    It is taken out of the environment, so call this once, before any child process starts.
    """
    password = os.environ.pop(VARIABLE, "")
    if not password and sys.stdin and sys.stdin.isatty():
        try:
            password = getpass.getpass(f"Password for {user}: " if user else "Password: ")
        except EOFError:
            password = ""
    if not password:
        raise ArgumentError("login: no password was given.", fix=f"Set {VARIABLE}, or run in a terminal to be asked.")
    return password


class Recipients:
    """The URLs that may be sent the password: on the sites that the user named, and only https once a form was."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._sites = set(map(site_of, urls))
        self._needs_https = False

    def saw_form_at(self, url: str) -> None:
        self._needs_https |= url.startswith("https:")

    def __contains__(self, url: str) -> bool:
        schemes = ("https://",) if self._needs_https else ("https://", "http://")
        return url.startswith(schemes) and site_of(url) in self._sites
