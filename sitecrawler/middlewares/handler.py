"""Scrapy's aiohttp download handler, stopping at the headers of what is no page."""

from typing import Any

from aiohttp import ClientRequest
from scrapy import Request
from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response

from sitecrawler.frontier.task import TASK
from sitecrawler.policy.replies import is_page_type, may_hold_sitemap, media_type


class _ClientRequest(ClientRequest):
    """Scrapy gives a GET an empty body, which aiohttp would announce with `Content-Length: 0`. No browser does."""

    def __init__(self, *arguments: Any, data: Any = None, **options: Any) -> None:
        super().__init__(*arguments, data=data or None, **options)


class PageDownloadHandler(AiohttpDownloadHandler):
    experimental = False

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # aiohttp stops at 8 KB a header and 128 headers, which real sites' policies and cookies pass.
        self._session._max_field_size, self._session._max_headers = 256 * 1024, 1000
        self._session._request_class = _ClientRequest

    # The `headers_received` signal comes too late: a large file has already failed on DOWNLOAD_MAXSIZE.
    async def _read_response(self, response: Any, request: Request) -> Response:
        task = request.meta.get(TASK)
        if task is not None and task.pages_only and not task.is_sitemap and 200 <= response.status < 300:
            media = media_type(response.headers.get("Content-Type", ""))
            is_download = response.headers.get("Content-Disposition", "").lower().startswith("attachment")
            if (is_download or not is_page_type(media)) and not (
                task.lease.depth == 0 and may_hold_sitemap(media, request.url)
            ):
                headers = Headers(response.raw_headers)
                headers.pop("Content-Encoding", None)
                return Response(request.url, response.status, headers, flags=["download_stopped"])
        return await super()._read_response(response, request)
