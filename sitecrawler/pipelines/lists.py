"""Bringing the job folder up to date when the crawl stops."""

from sitecrawler.frontier.component import FrontierComponent
from sitecrawler.outputs.folder import update_folder
from sitecrawler.pipelines.text import TextFilePipeline


class UrlListPipeline(FrontierComponent):
    """The lists come from the job rather than from the items that pass, so they cover every run."""

    async def close_spider(self) -> None:
        frontier, run = self._frontier, self._frontier.run
        await frontier.close()
        if text_files := frontier.crawler.get_item_pipeline(TextFilePipeline):
            await text_files.close_spider()  # Scrapy closes pipelines side by side
        with run.finishing():
            if not run.broken:
                await frontier.sync.in_thread(update_folder, run.job, run.terminal.progress, run.notes)
