"""Requests as JSON, for those that are more than a plain link."""

import json
from base64 import b64decode, b64encode
from typing import Any

from scrapy import Request

from sitecrawler.errors import UserError
from sitecrawler.policy.recent import Recent

_PLAIN_LINK = {"rule": 0, "link_text": "", "rule_name": None}
_NOT_STORED = (
    "sitecrawler_",
    "download_latency",
    "download_slot",
    "verbatim_url",
    "depth_reset",
    "_download",
    "_auth_",
)
_SECRET_HEADERS = (b"Authorization", b"Cookie", b"Proxy-Authorization")


class RequestCodec:
    """Cookies, credentials and proxies that a user's code puts on a request stay in memory."""

    def __init__(self, spider: object) -> None:
        self._spider = spider
        self._link_callbacks = (getattr(spider, "_callback", None), getattr(spider, "_errback", None))
        self._secrets: Recent[int, dict[str, Any]] = Recent(100_000)

    def encode(self, request: Request, key: int) -> str | None:
        meta = {
            name: value for name, value in request.meta.items() if name != "depth" and not name.startswith(_NOT_STORED)
        }
        is_link = (request.callback, request.errback) == self._link_callbacks
        unusual = request.method != "GET" or request.body or request.headers or request.cookies or request.cb_kwargs
        if is_link and not unusual and meta == _PLAIN_LINK and not request.dont_filter:
            return None
        secret_headers = {name: request.headers.getlist(name) for name in _SECRET_HEADERS if name in request.headers}
        secret_meta = {name: meta.pop(name) for name in ("proxy", "http_user", "http_pass") if name in meta}
        if secret_headers or secret_meta or request.cookies:
            self._secrets[key] = {"headers": secret_headers, "meta": secret_meta, "cookies": request.cookies}
        values = {
            "callback": self._name(request, request.callback),
            "errback": self._name(request, request.errback),
            "method": request.method if request.method != "GET" else None,
            "body": b64encode(request.body).decode(),
            "headers": {
                name.decode("latin-1"): [value.decode("latin-1") for value in values]
                for name, values in request.headers.items()
                if name not in _SECRET_HEADERS
            },
            "meta": self._storable(request, "meta", meta),
            "cb_kwargs": self._storable(request, "cb_kwargs", request.cb_kwargs),
            "dont_filter": request.dont_filter,
        }
        return json.dumps({name: value for name, value in values.items() if value})

    def decode(self, url: str, key: int, stored: str | None) -> Request:
        if stored is None:
            callback, errback = self._link_callbacks
            return Request(url, callback, errback=errback, meta={**_PLAIN_LINK, "verbatim_url": True})
        values, secrets = json.loads(stored), self._secrets.get(key) or {}
        headers = {
            name: [value.encode("latin-1") for value in each] for name, each in values.get("headers", {}).items()
        }
        return Request(
            url,
            callback=self._method(values.get("callback")),
            errback=self._method(values.get("errback")),
            method=values.get("method", "GET"),
            body=b64decode(values.get("body", "")),
            headers=headers | secrets.get("headers", {}),
            cookies=secrets.get("cookies"),
            meta={**values.get("meta", {}), **secrets.get("meta", {}), "verbatim_url": True},
            cb_kwargs=values.get("cb_kwargs"),
            dont_filter=values.get("dont_filter", False),
        )

    def _name(self, request: Request, callback: Any) -> str | None:
        if callback is None:
            return None
        name: str = getattr(callback, "__name__", "")
        if getattr(self._spider, name, None) != callback:
            raise UserError(
                f"The request for {request.url} cannot be stored: its callback {name} is not a spider method.",
                fix="Use a method, and pass values in cb_kwargs.",
            )
        return name

    def _method(self, name: str | None) -> Any:
        if name and not hasattr(self._spider, name):
            raise UserError(f"The job has requests for the spider's method {name}, which is gone.", fix="Put it back.")
        return getattr(self._spider, name) if name else None

    @staticmethod
    def _storable(request: Request, where: str, values: dict[str, Any]) -> dict[str, Any]:
        for name, value in values.items():
            if not _is_json(value):
                raise UserError(
                    f"The request for {request.url} cannot be stored: {where}[{name!r}] holds a {type(value).__name__}"
                    " that JSON cannot keep.",
                    fix="Use text, numbers, booleans, None, lists, and dicts with text keys.",
                )
        return values


def _is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(name, str) and _is_json(each) for name, each in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_json, value))
    return value is None or isinstance(value, str | int | float)
