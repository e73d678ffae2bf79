"""The downloader's end of a task: keeping it off the network, and freeing its host's place."""

from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.replies import retry_after
from sitecrawler.frontier.task import TASK, NotRequestedError


class MannersMiddleware:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider: Any = crawler.spider
        return cls(spider.frontier)

    def process_request(self, request: Request) -> None:
        task = request.meta.get(TASK)
        if task is not None and (task.fault or task.is_known_file):
            raise NotRequestedError(task.fault.text if task.fault else "a file")

    def process_response(self, request: Request, response: Response) -> Response:
        if (task := request.meta.get(TASK)) is not None:
            if (seconds := retry_after(response)) is not None:
                self._frontier.health.pause(task.lane, seconds)
            self._frontier.dispatch.landed(task)
        return response
