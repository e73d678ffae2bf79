"""What a page says about one of its links."""

from enum import IntFlag


class Hint(IntFlag):
    """A URL keeps a hint only while every link to it has that hint. The values are stored in jobs."""

    NONE = 0
    NOTHING_NEW = 1  # the linking page had no content of its own
    ACTION = 2  # the markup shows that it changes the site, as `data-method` does
    REFRESH = 4  # it is the target of a refresh, in a meta tag or a header
    REPEATED = 8  # only a request with `dont_filter` has asked for it
    NOFOLLOW = 16  # it has `rel=nofollow`
    FEED = 32  # it is an RSS or Atom feed, which is read as a sitemap
    DISOWNED = 64  # the linking page had `noindex`, or named another page as canonical
    LISTED = 128  # a sitemap names it, so it is never cut as a variant or a trap
    INTENDED = 1 << 12  # the spider made it with a method or a body, as to log in, so it is never taken for an action
    ASSET = 1 << 13  # it is an image, a script or a style of the page, not a link
    ALLOW_OFFSITE = 1 << 14  # the request has the meta key `allow_offsite`
    FILE = 1 << 15  # markup or a redirect suggests that it is a file, whatever its name; one such sign is enough
    DELISTED = 1 << 20  # a sitemap or a feed named it before the last refresh began, and nothing has named it since
