"""Scrapy's aiohttp download handler, made to take what a browser takes and to leave unread what is no page."""

import asyncio
import os
from functools import partial
from typing import Any

from aiohttp import ClientRequest, ClientResponse
from scrapy import Request
from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.frontier.task import TASK
from sitecrawler.middlewares.heads import LONGEST_HEAD, TolerantProtocol
from sitecrawler.policy.replies import REDIRECT_STATUSES, is_page_type, may_hold_sitemap, media_type


class _ClientRequest(ClientRequest):
    """Scrapy gives a GET an empty body, which aiohttp would announce with `Content-Length: 0`. No browser does."""

    def __init__(self, *arguments: Any, data: Any = None, **options: Any) -> None:
        super().__init__(*arguments, data=data or None, **options)


class PageDownloadHandler(AiohttpDownloadHandler):
    experimental = False

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # aiohttp stops at 8 KB a header and 128 headers, which real sites' policies and cookies pass.
        self._session._max_field_size, self._session._max_headers = LONGEST_HEAD, 1000
        self._session._request_class = _ClientRequest
        connector: Any = self._session.connector
        connector._factory = partial(TolerantProtocol, loop=asyncio.get_running_loop())
        # Windows fetches most roots only when its own programs need them, and python.org's macOS build has none.
        if os.name == "nt" or not self._ssl_context.cert_store_stats()["x509_ca"]:
            import certifi

            self._ssl_context.load_verify_locations(certifi.where())

    # The `headers_received` signal comes too late: a large file has already failed on DOWNLOAD_MAXSIZE.
    async def _read_response(self, response: Any, request: Request) -> Response:
        if _wants_body(request, response):
            return await super()._read_response(response, request)
        headers = self._extract_headers(response)
        headers.pop("Content-Encoding", None)
        parts: Any = self._build_base_response_args(response, request, headers)
        return Response(**parts, flags=["download_stopped"])


def _wants_body(request: Request, response: ClientResponse) -> bool:
    task = request.meta.get(TASK)
    if task is None or not task.pages_only:
        return True
    if response.status in REDIRECT_STATUSES:
        return False  # it is often cut short or wrongly compressed, since no browser reads it
    if task.is_sitemap or not 200 <= response.status < 300:
        return True
    media = media_type(response.headers.get("Content-Type", ""))
    is_download = response.headers.get("Content-Disposition", "").lower().startswith("attachment")
    return (is_page_type(media) and not is_download) or (task.lease.depth == 0 and may_hold_sitemap(media, request.url))
