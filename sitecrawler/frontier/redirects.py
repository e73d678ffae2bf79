"""Following a redirect. Its target is a URL of its own in the job, at the same depth."""

from scrapy import Request

from sitecrawler.access.headers import header
from sitecrawler.frontier.replies import Reply
from sitecrawler.frontier.task import Task, new_meta
from sitecrawler.job.results import LOOP_ERROR
from sitecrawler.policy.fetcherrors import ErrorCode, FetchError
from sitecrawler.policy.urls import origin_of, url_key

_HOPS = "redirect_times"
_MOST_BOUNCES = 3


def is_followed_in_place(task: Task, reply: Reply, most_hops: int) -> bool:
    """Whether to send the task again: a page that redirects to itself has set a cookie or added a session ID.

    A redirect that cannot be followed at all is turned into a fault.
    """
    target, own = reply.redirect, task.request
    assert target is not None and reply.response is not None
    if own.meta.get(_HOPS, 0) >= most_hops:
        reply.redirect, reply.fault = None, FetchError(ErrorCode.OTHER, "too many redirects")
    elif url_key(target) == url_key(task.lease.url) and own.method == "GET":
        changes_something = target != own.url or reply.rendered or header(reply.response, "Set-Cookie")
        if changes_something and task.bounces < _MOST_BOUNCES:
            task.bounces += 1
            task.request = own.replace(url=target)
            return True
        reply.redirect, reply.fault = None, FetchError(ErrorCode.OTHER, LOOP_ERROR)
    return False


def redirected(task: Task, status: int | None, target: str) -> Request:
    own = task.request
    meta = {**own.meta, **new_meta(target, task.lease.depth), _HOPS: own.meta.get(_HOPS, 0) + 1}
    request = own.replace(url=target, meta=meta)
    if status not in (307, 308) and own.method not in ("GET", "HEAD"):
        request = request.replace(method="GET", body=b"")
        request.headers.pop("Content-Type", None)
    if origin_of(target) != origin_of(own.url):
        request.cookies = {}
        for name in ("Authorization", "Cookie"):
            request.headers.pop(name, None)
    return request
