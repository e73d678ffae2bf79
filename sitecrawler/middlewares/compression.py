"""Scrapy's decompression, in bounded memory."""

import asyncio
from typing import Any

from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.utils._compression import _DecompressionMaxSizeExceeded

USUAL_SIZE = 4 * 1024 * 1024


class BoundedCompressionMiddleware(HttpCompressionMiddleware):
    """Unpacks unusually large bodies one at a time, and at once frees those that pass the limit."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._turn = asyncio.Lock()

    async def _handle_encoding(
        self, body: bytes, content_encoding: list[bytes], max_size: int
    ) -> tuple[bytes, list[bytes]]:
        if not 0 < max_size <= USUAL_SIZE:
            try:
                return await super()._handle_encoding(body, content_encoding, USUAL_SIZE)
            except _DecompressionMaxSizeExceeded:
                pass
        async with self._turn:
            return await super()._handle_encoding(body, content_encoding, max_size)

    @staticmethod
    def _decode(body: bytes, encoding: bytes, max_size: int) -> bytes:
        try:
            return HttpCompressionMiddleware._decode(body, encoding, max_size)
        except Exception as error:
            # The traceback holds all that was unpacked, and would live until the next full garbage collection.
            raise error.with_traceback(None) from None
