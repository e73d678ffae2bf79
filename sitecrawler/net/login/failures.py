"""The ways in which a log-in fails, and what the user can do about each."""

from sitecrawler.errors import UserError
from sitecrawler.invocation import command_line
from sitecrawler.urls.parts import origin_of


class FetchFailedError(UserError):
    """The site could not be reached or had a fault of its own, so a later attempt may work."""

    def __init__(self, url: str, reason: str) -> None:
        super().__init__(f"Could not log in at {url}: {reason}.", fix="Check the address, or try again later.")


def by_hand(url: str) -> str:
    return f"Log in by hand with `{command_line('login', url)}`, and crawl with the cookies that it saves."


def no_form(url: str) -> UserError:
    return UserError(
        f"There is no log-in form with a password field at {url}.", fix=f"Check the address. Or: {by_hand(url)}"
    )


def asks_by_header(url: str, scheme: str) -> UserError:
    """`scheme` is one that the WWW-Authenticate header offers."""
    problem = f"{url} has no log-in form. It asks for HTTP {scheme} authentication."
    if scheme.lower() != "basic":
        return UserError(problem, fix="Only Basic authentication is built in. Send a token in DEFAULT_REQUEST_HEADERS.")
    example = origin_of(url).replace("://", "://USER:PASSWORD@")
    return UserError(problem, fix=f"Leave out login and user, and put the log-in in the seed: {example}/")


def unknown_user(url: str, user: str) -> UserError:
    return UserError(
        f"The log-in at {url} asked for no password after the name {user}.",
        fix=f"Check the name. If it is right: {by_hand(url)}",
    )


def needs_person(url: str) -> UserError:
    return UserError(f"The log-in at {url} asks for a captcha or a second factor.", fix=by_hand(url))


def leads_elsewhere(url: str, destination: str) -> UserError:
    place = origin_of(destination) if destination.startswith(("http://", "https://")) else "no web address"
    return UserError(
        f"The log-in at {url} leads to {place}. The password goes to no other host, and never from https to http.",
        fix=by_hand(url),
    )


def refused(url: str, user: str) -> UserError:
    return UserError(
        f"The log-in at {url} did not accept the user {user} with this password. It was tried once.",
        fix=f"Check both. If they are right: {by_hand(url)}",
    )
