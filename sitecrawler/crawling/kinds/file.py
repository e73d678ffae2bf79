"""A file, which is only listed, or is downloaded for its own sake or for the mirror."""

from sitecrawler.crawling.facts import Attempt
from sitecrawler.crawling.kinds.base import UrlKind
from sitecrawler.urls.files import names_a_file
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.responses import ErrorCode, FetchError

_NOT_THE_FILE = FetchError(ErrorCode.NOT_FOUND, "the site sent a web page, not the file")


class ListedFileKind(UrlKind):
    number = Kind.FILE
    needs_request = False  # its name shows that it is no page


class DownloadKind(UrlKind):
    number = Kind.DOWNLOAD
    is_cached = False  # its body is not in the response
    is_download = True

    def may_render(self, attempt: Attempt) -> bool:
        return self.refusal_of_page(attempt) is None

    def refusal_of_page(self, attempt: Attempt) -> FetchError | None:
        """A page in a file's place is an error page or a wall. Only a page that the crawl would save anyway stays."""
        return _NOT_THE_FILE if names_a_file(attempt.lease.url) or attempt.is_offsite_file else None


class AssetKind(DownloadKind):
    number = Kind.ASSET

    def refusal_of_page(self, attempt: Attempt) -> FetchError | None:
        """The URL has lost the hint `ASSET` if a link leads to it too."""
        return _NOT_THE_FILE if attempt.lease.hints & Hint.ASSET else super().refusal_of_page(attempt)
