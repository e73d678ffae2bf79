"""The downloader's end of a task: keeping it off the network, and freeing its host's place."""

from scrapy import Request
from scrapy.http import Response

from sitecrawler.access.headers import retry_after
from sitecrawler.frontier.component import FrontierComponent
from sitecrawler.frontier.task import TASK, NotRequestedError


class MannersMiddleware(FrontierComponent):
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
