"""The feed formats that are made from the whole job, and not item by item."""

from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from sitecrawler.job.reader import JobReader
from sitecrawler.reporter import Reporter


def write_document(
    job: JobReader, options: dict[str, Any], uri: str, path: Path | None, reporter: Reporter, file: IO[bytes]
) -> None:
    """`path` is where a local feed will be. Each format's libraries are loaded only when it is used."""
    name = options["format"]
    if name in ("txt", "md"):
        from sitecrawler.outputs.feeds.book import write_book

        write_book(job, file, reporter, markdown=name == "md", encoding=options["encoding"] or "utf-8")
    elif name == "sitemap":
        from sitecrawler.outputs.feeds.sitemap import write_sitemap

        write_sitemap(job, cast(BinaryIO, file), path, reporter)
    else:
        from sitecrawler.outputs.feeds.warc import write_warc

        write_warc(job, file, reporter, compressed=uri.lower().endswith(".gz") and not options.get("postprocessing"))
