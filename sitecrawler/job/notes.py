"""The single values that a job keeps in its `meta` table, each with the type of its JSON."""

from typing import Any, Generic, Literal, TypeVar

from sitecrawler.columns import FoundSelectors

T = TypeVar("T")


class Note(str, Generic[T]):
    """The name of a row of `meta`. A job that lacks the row gives None."""

    __slots__ = ()


FORMAT = Note[int | str]("format")
IDENTITY = Note[int]("identity")  # random, and made with the job
RECIPE = Note[dict[str, Any]]("recipe")  # a `SavedConfig`
LIMITS = Note[int]("limits")  # a hash of all that decided which links were skipped
REFRESH = Note[Literal["running", "done"]]("refresh")
REFRESHES = Note[int]("refreshes")  # how many have begun
CRASHED = Note[bool]("crashed")  # the files under `pages/` must be checked against the job
REREADS = Note[int]("rereads")  # how often stored pages were read again, which outdates the search index
MET_WALLS = Note[bool]("met walls")  # some URLs are skipped as walls
JUDGED_FOR_ACTIONS = Note[bool]("judged for actions")  # the pending links were found by a logged-in crawl
TEMPLATE = Note[list[int]]("template")  # the blocks that the main text leaves out
TEMPLATE_BEFORE_REFRESH = Note[list[int]]("template before refresh")
TEMPLATE_IS_FINAL = Note[bool]("template is final")
FOLLOW_UPS = Note[list[int]]("follow-ups")  # a hash of what was asked for, and the last page that was read for it
FOUND_SELECTORS = Note[FoundSelectors]("found selectors")
FOLDERS = Note[list[str]]("folders")  # the seeds that turned out to be folders

DETOURS = Note[list[str]]("detours")  # the hosts that have sent a seed back with a cookie
# What a spider of the user's has done.
SPIDER_STATE = Note[dict[str, Any]]("spider state")
STARTS = Note[list[str]]("starts")  # its start URLs outside the seeds' scope
LOGGED_IN = Note[bool]("logged in")
LOG_IN_PAGES = Note[list[int]]("log-in pages")  # the keys of the pages from which it sent a log-in form


def sheet(key: int) -> Note[tuple[float, str | None]]:
    """When a style sheet was fetched, and those of its statements that can matter to a page's text."""
    return Note(f"sheet {key}")
