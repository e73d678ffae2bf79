"""The one definition of each argument. The checks of `-a`, the command's options, its help and the reference use it."""

from dataclasses import dataclass

from sitecrawler.invocation import COLUMN_PREFIXES

FIELD, DETAIL = NAMED = tuple(f"{prefix}NAME" for prefix in COLUMN_PREFIXES)  # each may be given many times


@dataclass(frozen=True)
class Argument:
    name: str
    value: str  # a word for its value in the help, or its choices with | between; the first choice is the default
    help: str  # short enough for one line of the help
    details: str = ""  # what the reference adds, in Markdown
    remembered: bool = True  # by the job, for later runs
    exports: bool = False  # it also works with `export`

    @property
    def is_flag(self) -> bool:
        """Whether its option takes no value."""
        return self.value == "false|true"


GROUPS = {
    "Which pages": (
        Argument(
            "seed",
            "URL",
            "where to start: a page or a sitemap",
            "Without a scheme, https is tried first, and http only if that cannot connect (never after a certificate"
            " error, and never with credentials). A range in the URL, such as `{1..500}`, `{001..500}` or `{1..}`,"
            " requests each number in turn, which is called an ID walk",
            remembered=False,  # the job keeps its seeds apart from its arguments
        ),
        Argument(
            "seeds",
            "FILE",
            "a file of start URLs, one a line",
            "A [spreadsheet saved as CSV](#seed-files) works too",
            remembered=False,
        ),
        Argument(
            "scope",
            "host|path|domain|any",
            "which links count as part of the site",
            "`host`: the seed's host and port, over http or https, with or without `www.`. `path`: only the seed's"
            " folder on that host. `domain`: subdomains too. `any`: every site; this needs `depth`, and a public"
            " page's links to private addresses are skipped",
        ),
        Argument(
            "depth",
            "N",
            "the most clicks from a start URL; 0 is just those",
            "An empty value is no limit. It takes the place of `DEPTH_LIMIT`, where 0 is no limit",
        ),
        Argument(
            "limit",
            "N",
            "stop when the job has this many saved pages",
            "The other URLs stay pending, so a run with a larger limit goes on with them. An empty value is no limit",
        ),
        Argument(
            "allow",
            "REGEX",
            "follow only the URLs that match",
            "It may match any part of the URL, as written or percent-decoded. Seeds are always fetched",
        ),
        Argument("deny", "REGEX", "leave out the URLs that match", "It matches as `allow` does"),
        Argument(
            "follow",
            "true|false|pager",
            "follow all links, none, or only a list's next pages",
            "`pager` needs `each`, and is the default for `each=auto` without `allow`. For an ID walk the default is"
            " `false`. Given to `export`, it is only remembered for later crawls",
            exports=True,
        ),
        Argument(
            "sitemap",
            "auto|on|off",
            "whether to read sitemaps",
            "`auto` reads them when links are followed and the depth has no limit. A sitemap that robots.txt names"
            " may be on any host. Other sitemaps, and the pages that a sitemap lists, must be in the scope",
        ),
        Argument("max_misses", "N", "end a URL's {1..} after N missing pages in a row (5)"),
        Argument(
            "traps",
            "on|off",
            "leave out sort orders, edit forms and endless URLs",
            "`off` follows the links that were [skipped](judgement.md) as `trap`, `variant` or `missing`",
        ),
    ),
    "Text and fields": (
        Argument(
            "text",
            "all|main|markdown|main-markdown|none",
            "all text or the main content, plain or as Markdown",
            "Markdown goes to `.md` files",
            exports=True,
        ),
        Argument(
            "select",
            "CSS",
            "take the text from these elements",
            "A page with no match gets the text that `text` asks for. Links still come from the whole page",
            exports=True,
        ),
        Argument("exclude", "CSS", "leave these elements out of the text", exports=True),
        Argument("encoding", "NAME", "override the encoding that pages declare", exports=True),
        Argument("chunk_size", "N", "the most characters in a piece of --chunks (2000)", exports=True),
        Argument(
            FIELD,
            "SELECTOR",
            "add the column NAME; give it once for each column",
            "CSS (with `::text` and `::attr()`), or XPath if it starts with `/` or `(`."
            " [Tables](tables.md#selectors) has more",
            exports=True,
        ),
        Argument(
            "each",
            "CSS",
            "write a row for each match; auto finds the list",
            "The columns are `url` and the fields, whose selectors are relative to the element. With `auto`, or with no"
            " field, [the columns are found for you](tables.md). A page with no match gives no row",
            exports=True,
        ),
        Argument(
            DETAIL,
            "SELECTOR",
            "add a column from the page that a row links to",
            "Those pages are fetched whatever `scope`, `allow`, `follow` and the depth say",
            exports=True,
        ),
        Argument("detail_link", "CSS", "the link that details follow, if not the main one", exports=True),
    ),
    "Files and links": (
        Argument(
            "files",
            "EXTENSIONS",
            "download and read linked files: pdf,docx or all",
            "They go to `files/`, and may be [on any public host](outputs.md#downloads). The text of PDF, Word"
            " (`.docx`), Excel, PowerPoint (`.pptx`) and EPUB files is saved, searched and exported like a page's",
        ),
        Argument(
            "download",
            "FIELDS",
            "download the URLs in these fields or details",
            "They may be on any public host. Each field gets a column `FIELD_file`",
        ),
        Argument(
            "check",
            "KINDS",
            "find broken links: external,files,assets or all",
            "Only their status is asked for. Style sheets are read too, for the files that they name",
        ),
        Argument(
            "mirror",
            "false|true",
            "keep a copy of the site to read offline",
            "It fetches what the pages need to be shown, from any public host, and writes [`mirror/`](mirror.md)",
        ),
    ),
    "JavaScript": (
        Argument("render", "auto|always|never", "when to use a browser"),
        Argument(
            "wait_for", "CSS", "wait for this element on each page", "It implies `render=always`, as the next two do"
        ),
        Argument(
            "click",
            "CSS",
            'click this "load more" control on each page',
            "It is clicked until it is gone or changes nothing",
        ),
        Argument("scroll", "N", "scroll each page to its end, up to N times"),
    ),
    "Log-ins and proxies": (
        Argument(
            "login",
            "URL",
            "log in through the form on this page",
            "The password comes from the environment variable `SITECRAWLER_PASSWORD`, or a prompt",
            remembered=False,
        ),
        Argument("user", "NAME", "the user name for the form; the password is asked for", remembered=False),
        Argument(
            "cookies",
            "FILE",
            "cookies from the login command, or from a browser",
            "A Netscape `cookies.txt`, a browser extension's JSON, Playwright's storage state, or a `Cookie:` line",
            remembered=False,
        ),
        Argument(
            "actions",
            "skip|follow",
            "what to do with links that may change the site",
            "This applies to a crawl that is [logged in](access.md#links-that-may-change-the-site)",
        ),
        Argument(
            "allow_actions",
            "REGEX",
            "follow such links if they match",
            "It matches as `allow` does. The links are then requested with the log-in",
        ),
        Argument(
            "proxy",
            "URL",
            "a proxy, or a file of them to rotate through",
            "Its scheme is `http`, `https`, `socks5` or `socks5h`",
            remembered=False,
        ),
    ),
    "Running again": (
        Argument(
            "refresh",
            "false|true",
            "fetch the job's URLs again and list what changed",
            "An interrupted refresh resumes",
            remembered=False,
        ),
        Argument(
            "retry",
            "transient|all",
            "which earlier failures to try again",
            "`transient` is timeouts, connection errors, 408, 429 and most 5xx. A failed seed is always tried again",
            remembered=False,
        ),
    ),
}

ARGUMENTS = {argument.name: argument for group in GROUPS.values() for argument in group if argument.name not in NAMED}


def is_remembered(name: str) -> bool:
    return name.startswith(COLUMN_PREFIXES) or ARGUMENTS[name].remembered
