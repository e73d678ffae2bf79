"""A page that is fetched only because a row takes its `detail` columns from it."""

from sitecrawler.crawling.kinds.base import UrlKind
from sitecrawler.urls.kinds import Kind


class DetailKind(UrlKind):
    number = Kind.DETAIL
    is_rendered = True
    reaches_spider = False  # so its links are not followed
