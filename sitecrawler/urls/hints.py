"""What a page says about one of its links."""

from enum import IntFlag


class Hint(IntFlag):
    """A URL keeps a hint only while every link to it has that hint. The values are stored in jobs."""

    NONE = 0
    NOTHING_NEW = 1  # the linking page had no content that the crawl had not seen
    ACTION = 2  # its markup, its name or its address says that it changes the site
    REFRESH = 4  # it is the target of a refresh, in a meta tag or a header
    REPEATED = 8  # only a request with `dont_filter` has asked for it
    NOFOLLOW = 16  # it has `rel=nofollow`
    FEED = 32  # it is an RSS or Atom feed, which is read as a sitemap
    SAMPLED = 64  # its URL has no name of its own, so only a sample of its kind is requested
    LISTED = 128  # a sitemap names it, so it is never cut as a variant or a trap
    NAMES_NOTHING_NEW = 1 << 8  # all that its URL names was in simpler or earlier URLs
    NOT_NEXT = 1 << 9  # it is sampled, and is not the next page of a pager or a calendar
    MAY_ACT = 1 << 10  # nothing shows that it only reads, so it is never requested with credentials
    VIEW = 1 << 11  # it only adds a query to the address of the page that has it, as a sort order does
    INTENDED = 1 << 12  # the spider made it with a method or a body, as to log in, so it is never taken for an action
    ASSET = 1 << 13  # it is an image, a script or a style of the page, not a link
    ALLOW_OFFSITE = 1 << 14  # the request has the meta key `allow_offsite`
    FILE = 1 << 15  # markup or a redirect suggests that it is a file, whatever its name; one link is enough
    TITLED = 1 << 16  # its address reads like a command, but a link has shown it to be a title; one is enough
    OFF_LIST = 1 << 19  # with `follow=pager`: it is no link of a list's pager
    DELISTED = 1 << 20  # a sitemap or a feed named it before the last refresh began, and nothing has named it since
    # Those that the `content` package sets.
    JUDGED = NOTHING_NEW | ACTION | SAMPLED | NAMES_NOTHING_NEW | NOT_NEXT | MAY_ACT | VIEW
