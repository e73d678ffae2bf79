"""Requests as JSON, for those that are more than a plain link."""

import json
import sys
from base64 import b64decode, b64encode
from typing import Any

from scrapy import Request
from scrapy.utils.request import request_from_dict

from sitecrawler import metakeys
from sitecrawler.browser.metakeys import check_playwright_meta
from sitecrawler.errors import UserError
from sitecrawler.invocation import Fix
from sitecrawler.job.records import Lease
from sitecrawler.net.credentials import SECRET_META, has_password, is_secret_header
from sitecrawler.recent import Recent

JSON_VALUES = "Use text, numbers, booleans, None, lists, and dicts with text keys."

_PLAIN_LINK = {"rule": 0, "link_text": "", "rule_name": None}
_KEYS_OF_A_LINK = frozenset({*_PLAIN_LINK, "depth", "verbatim_url"})
_NOT_STORED = (metakeys.PREFIX, "download_latency", "verbatim_url", "_download", "_auth_")
_PAGE_METHODS = "playwright_page_methods"
_IN_COLUMNS = ("url", "priority")


class RequestCodec:
    """Cookies, credentials, proxies and log-in forms that a user's code puts on a request stay in memory."""

    def __init__(self, spider: Any) -> None:
        self._spider = spider
        self._link_callbacks = (getattr(spider, "_callback", None), getattr(spider, "_errback", None))
        self._secrets: Recent[int, dict[str, Any]] = Recent(100_000)

    def is_plain_link(self, request: Request) -> bool:
        """Whether the request is a link of the first rule and no more, so that its URL is all there is to store."""
        if request.body or request.headers or request.cookies or request.cb_kwargs or request.flags:
            return False
        if (
            request.method != "GET"
            or request.dont_filter
            or (request.callback, request.errback) != self._link_callbacks
        ):
            return False
        meta = request.meta
        return _PLAIN_LINK.items() <= meta.items() and _KEYS_OF_A_LINK.issuperset(meta)

    def encode(self, request: Request, key: int) -> str:
        meta = {
            name: value for name, value in request.meta.items() if name != "depth" and not name.startswith(_NOT_STORED)
        }
        try:
            values = request.to_dict(spider=self._spider)
        except ValueError:
            raise UserError(
                f"The request for {request.url} cannot be stored: its callback or errback is not a spider method.",
                fix="Use a method, and pass values in cb_kwargs.",
            ) from None
        check_playwright_meta(meta)
        for name in _refused_keys().keys() & meta.keys():
            raise UserError(
                f"The meta key {name} cannot be honoured on a scheduled request.", fix=_refused_keys()[name]
            )
        headers = values["headers"]
        secrets = {
            "headers": {name: headers.pop(name) for name in list(headers) if is_secret_header(name)},
            "meta": {name: meta.pop(name) for name in SECRET_META if name in meta},
            "cookies": values.pop("cookies"),
            "body": values.pop("body") if has_password(request.body) else None,
        }
        if any(secrets.values()):
            self._secrets[key] = secrets
        if _PAGE_METHODS in meta:
            meta[_PAGE_METHODS] = _map_values(_describe_page_method, meta[_PAGE_METHODS])
        values |= {
            "body": b64encode(values["body"]).decode() if "body" in values else "",
            "secret_body": "body" not in values,
            "headers": {name.decode("latin-1"): [v.decode("latin-1") for v in each] for name, each in headers.items()},
            "meta": meta,
        }
        for where in ("meta", "cb_kwargs"):
            check_json(values[where], f"The request for {request.url} cannot be stored: {where}")
        return json.dumps({name: value for name, value in values.items() if value and name not in _IN_COLUMNS})

    def decode(self, lease: Lease) -> Request | None:
        """None for a log-in form of an earlier run, whose body is gone."""
        if lease.request is None:
            callback, errback = self._link_callbacks
            meta = {**_PLAIN_LINK, "verbatim_url": True}
            return Request(lease.url, callback, errback=errback, meta=meta, priority=lease.priority)
        values, secrets = json.loads(lease.request), self._secrets.get(lease.key) or {}
        if values.get("secret_body") and not secrets:
            return None
        for name in filter(None, (values.get("callback"), values.get("errback"))):
            if not hasattr(self._spider, name):
                raise UserError(
                    f"The job has requests for the spider's method {name}, which is gone.", fix="Put it back."
                )
        meta = {**values.get("meta", {}), **secrets.get("meta", {}), "verbatim_url": True}
        if _PAGE_METHODS in meta:
            meta[_PAGE_METHODS] = _map_values(_page_method, meta[_PAGE_METHODS])
        headers = {name: [v.encode("latin-1") for v in each] for name, each in values.get("headers", {}).items()}
        values |= {
            "url": lease.url,
            "priority": lease.priority,
            "body": secrets.get("body") or b64decode(values.get("body", "")),
            "headers": headers | secrets.get("headers", {}),
            "cookies": secrets.get("cookies"),
            "meta": meta,
        }
        if not _is_loaded_request_class(values.get("_class", "")):
            values.pop("_class", None)
        return request_from_dict(values, spider=self._spider)


def _is_loaded_request_class(path: str) -> bool:
    """A job must not be able to make us import a module or call just anything."""
    module, _, name = path.rpartition(".")
    found = getattr(sys.modules.get(module), name, None)
    return isinstance(found, type) and issubclass(found, Request)


def _map_values(convert: Any, methods: Any) -> Any:
    if isinstance(methods, dict):
        return {name: convert(method) for name, method in methods.items()}
    return [convert(method) for method in methods]


def _describe_page_method(method: Any) -> Any:
    return [method.method, method.args, method.kwargs] if hasattr(method, "method") else method


def _page_method(described: list[Any]) -> Any:
    from scrapy_playwright.page import PageMethod

    return PageMethod(described[0], *described[1], **described[2])


def check_json(values: dict[Any, Any], what: str) -> None:
    """Raises `UserError` for a value that would not come back from JSON as it went in, tuples apart."""
    for name, value in values.items():
        if not isinstance(name, str) or not _is_json(value):
            raise UserError(f"{what}[{name!r}] holds a {type(value).__name__} that JSON cannot keep.", fix=JSON_VALUES)


def _is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(name, str) and _is_json(each) for name, each in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_json, value))
    return value is None or isinstance(value, str | int | float)


def _refused_keys() -> dict[str, str]:
    """The meta keys that cannot be honoured, each with what to do instead."""
    return {
        "priority_adjust": "Leave it out. A retry waits for its back-off, and then goes first.",
        "body_file": f"Download files with {Fix('files', 'all')}, or with Scrapy's FilesPipeline.",
    }
