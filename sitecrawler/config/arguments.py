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
            "Without a scheme it means https, then http if that cannot connect (never after a certificate error, never"
            " with credentials). `{1..500}`, `{001..500}` or `{1..}` walks numeric IDs",
            remembered=False,  # the job keeps its seeds apart from its arguments
        ),
        Argument(
            "seeds",
            "FILE",
            "a file of start URLs, one a line",
            "Blank lines, `#` comments and a heading such as `url` are ignored",
            remembered=False,
        ),
        Argument(
            "scope",
            "host|path|domain|any",
            "how far links are followed",
            "`host`: the seed's host and port, with http, https and a leading `www.` counting as one. `path`: also"
            " under the seed's folder. `domain`: subdomains too. `any`: every site; needs `depth`, and a public"
            " page's links to private addresses are skipped",
        ),
        Argument(
            "depth",
            "N",
            "the most clicks from the start; 0 is the seeds only",
            "An empty value is no limit. It takes the place of `DEPTH_LIMIT`, where 0 is no limit",
        ),
        Argument(
            "limit",
            "N",
            "stop when the job has this many saved pages",
            "The others stay pending, and a larger limit goes on. An empty value is no limit",
        ),
        Argument(
            "allow",
            "REGEX",
            "follow only the URLs that match",
            "It is searched in each link's URL as written and percent-decoded. Seeds are exempt",
        ),
        Argument("deny", "REGEX", "leave out the URLs that match", "It is searched as `allow` is"),
        Argument(
            "follow",
            "true|false|pager",
            "follow all links, none, or a list's pager",
            "`pager` needs `each`, and is the default for `each=auto` without `allow`. For an ID walk the default is"
            " `false`. `export` only keeps it for later crawls",
            exports=True,
        ),
        Argument(
            "sitemap",
            "auto|on|off",
            "whether to read sitemaps",
            "`auto` reads them when links are followed and the depth has no limit. Those that robots.txt names may be"
            " on any host; other sitemaps, and all listed pages, must be in scope",
        ),
        Argument("max_misses", "N", "missing IDs in a row that end a {1..} walk (5)"),
        Argument(
            "traps",
            "on|off",
            "whether to cut endless URLs and other views of a page",
            "`off` follows the links that were skipped as `trap`, `variant` or `missing`",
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
            "A page with no match keeps its text by the mode. Links still come from the whole page",
            exports=True,
        ),
        Argument("exclude", "CSS", "leave these elements out of the text", exports=True),
        Argument("encoding", "NAME", "override the encoding that pages declare", exports=True),
        Argument("chunk_size", "N", "the most characters in a chunk (2000)", "For `export --chunks`", exports=True),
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
            "a row for each such element; auto finds the list",
            "Fields are relative to the element, and the columns are `url` and the fields. With `auto`, or with no"
            " field, [the columns are found](tables.md). Other pages give no row",
            exports=True,
        ),
        Argument(
            DETAIL,
            "SELECTOR",
            "add a column from the page that a row links to",
            "Those pages are fetched whatever `scope`, `allow`, `follow` and the depth say",
            exports=True,
        ),
        Argument("detail_link", "CSS", "that link, if it is not the row's main one", exports=True),
    ),
    "Files and links": (
        Argument(
            "files",
            "EXTENSIONS",
            "download and read linked files: pdf,docx or all",
            "They go to `files/`, [wherever they lie](outputs.md#downloads). The text of PDF, Word (`.docx`), Excel,"
            " PowerPoint (`.pptx`) and EPUB files goes to `text_file`, search and feeds as a page's does",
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
        Argument("wait_for", "CSS", "an element to wait for", "It implies `render=always`, as the next two do"),
        Argument("click", "CSS", 'a "load more" control to click', "It is clicked until it is gone or changes nothing"),
        Argument("scroll", "N", "the most times to scroll to the end (0)"),
    ),
    "Log-ins and proxies": (
        Argument(
            "login",
            "URL",
            "log in through the form on this page",
            "The password comes from the environment variable `SITECRAWLER_PASSWORD`, or a prompt",
            remembered=False,
        ),
        Argument("user", "NAME", "who logs in; the password is asked for", remembered=False),
        Argument(
            "cookies",
            "FILE",
            "cookies from the login command, or from a browser",
            "A Netscape `cookies.txt`, a browser extension's JSON, Playwright's storage state, or a `Cookie:` line",
            remembered=False,
        ),
        Argument("actions", "skip|follow", "links that would change the site, when logged in"),
        Argument(
            "allow_actions",
            "REGEX",
            "follow the links that match, though they may act",
            "It is searched as `allow` is. They are then requested with the log-in",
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
        Argument("retry", "transient|all", "which earlier failures to try again", "Seeds always are", remembered=False),
    ),
}

ARGUMENTS = {argument.name: argument for group in GROUPS.values() for argument in group if argument.name not in NAMED}


def is_remembered(name: str) -> bool:
    return name.startswith(COLUMN_PREFIXES) or ARGUMENTS[name].remembered
