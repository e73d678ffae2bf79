"""The states of a URL and of a host, and every legal move between them."""

from enum import IntEnum


class UrlState(IntEnum):
    """Where a URL is on its way. The job stores all from QUEUED to UNCOMMITTED as "leased"."""

    PENDING = 0  # in the job, for any worker to lease
    QUEUED = 1  # leased, and waiting for its turn
    FETCHING = 2
    PARSING = 3
    HELD = 4  # its response waits until the host is trusted
    SUSPECTED = 5  # the same, for an error or what may be a wall
    TRUSTED = 6  # its response is taken to be the page's own
    RENDERING = 7
    IN_SPIDER = 8  # the callbacks and pipelines are at work
    UNCOMMITTED = 9
    DONE = 10
    SKIPPED = 11
    DEFERRED = 12  # pending, but not for this run
    WITHDRAWN = 13  # taken out of the job, as an https seed is when its http form takes its place


class HostState(IntEnum):
    OPEN = 0  # the only state in which pages are requested
    READING_ROBOTS = 1
    PROBING = 2  # a page that answered before is requested again
    LOGGING_IN = 3
    PAUSED = 4
    GIVEN_UP = 5  # for this run


_U, _H = UrlState, HostState

# Each state, the states that may follow it, and what causes that move.
URL_MOVES: dict[UrlState, dict[UrlState, str]] = {
    _U.PENDING: {_U.QUEUED: "it is leased"},
    _U.QUEUED: {
        _U.FETCHING: "its turn has come",
        _U.SKIPPED: "robots.txt or a rule of the crawl forbids it",
        _U.DEFERRED: "its part of the site is closed for long",
        _U.PENDING: "its host is given up, or its lease is lost",
    },
    _U.FETCHING: {
        _U.PARSING: "a response or an error has come",
        _U.QUEUED: "a downloader middleware sends it again",
        _U.UNCOMMITTED: "a downloader middleware has put another request in its place",
    },
    _U.PARSING: {
        _U.HELD: "it is parsed",
        _U.SUSPECTED: "it is an error, or reads like a wall",
        _U.TRUSTED: "its outcome was known without a request",
        _U.WITHDRAWN: "a seed without a scheme has no https",
    },
    _U.HELD: {_U.TRUSTED: "the host answers other URLs differently", _U.QUEUED: "it is blamed on a wall"},
    _U.SUSPECTED: {
        _U.TRUSTED: "the host answers other URLs, or the probe, as usual",
        _U.QUEUED: "it is blamed on a wall or an outage, or it said Retry-After",
    },
    _U.TRUSTED: {
        _U.RENDERING: "it needs a browser",
        _U.IN_SPIDER: "it is the URL's final response",
        _U.QUEUED: "a retry is left, it redirects to itself, a check falls back to GET, or it gets a second look",
        _U.DEFERRED: "it is a sitemap that could not be read, there is no browser, or it is a list to be compared last",
    },
    _U.RENDERING: {_U.TRUSTED: "the browser is done with it"},
    _U.IN_SPIDER: {_U.UNCOMMITTED: "Scrapy's task for the response has ended"},
    _U.UNCOMMITTED: {_U.DONE: "its transaction has committed", _U.PENDING: "its lease is lost"},
}

HOST_MOVES: dict[HostState, dict[HostState, str]] = {
    _H.OPEN: {
        _H.READING_ROBOTS: "the next URL's robots.txt is unknown or old",
        _H.PROBING: "several responses are alike, the last one failed, or one asks for a long wait",
        _H.PAUSED: "it said Retry-After, to this worker or another",
    },
    _H.READING_ROBOTS: {_H.OPEN: "it is read or absent, or there is no such host", _H.PAUSED: "it failed"},
    _H.PROBING: {
        _H.OPEN: "the probe URL answers as before",
        _H.PAUSED: "the probe URL gets the wall or the error too",
        _H.LOGGING_IN: "the probe URL gets a log-in page",
    },
    _H.LOGGING_IN: {_H.PROBING: "the log-in worked", _H.GIVEN_UP: "it was refused, or is needed twice in a row"},
    _H.PAUSED: {
        **dict.fromkeys((_H.OPEN, _H.READING_ROBOTS, _H.PROBING), "the time is up, and it goes back to where it was"),
        _H.GIVEN_UP: "the wait would pass `outage_patience`",
    },
    _H.GIVEN_UP: {},
}


class IllegalMoveError(Exception):
    """A bug: a move that is not in the tables."""

    def __init__(self, name: str, old: IntEnum, new: IntEnum) -> None:
        super().__init__(f"{name} cannot go from {old.name} to {new.name}")
