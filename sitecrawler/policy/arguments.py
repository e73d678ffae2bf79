"""The one definition of each argument. The checks of `-a`, the command's options, its help and the reference use it."""

from dataclasses import dataclass

FIELD_PREFIX = "field."


@dataclass(frozen=True)
class Argument:
    name: str
    value: str  # a word for its value in the help, or its choices with | between; the first choice is the default
    help: str
    remembered: bool = True  # by the job, for later runs
    exports: bool = False  # it also works with `export`


_DEFINITIONS = (
    Argument("seed", "URL", "where to start", remembered=False),
    Argument("seeds", "FILE", "a file of start URLs", remembered=False),
    Argument("scope", "host|path|domain|any", "how far links are followed"),
    Argument("allow", "REGEX", "follow only the URLs that match"),
    Argument("deny", "REGEX", "leave out the URLs that match"),
    Argument("follow", "true|false", "whether to follow links"),
    Argument("sitemap", "auto|on|off", "whether to read sitemaps"),
    Argument("max_misses", "N", "missing IDs in a row that end an open walk"),
    Argument("traps", "on|off", "whether to cut traps and variants"),
    Argument("actions", "skip|follow", "links that would change the site, when logged in"),
    Argument("render", "auto|always|never", "when to use a browser"),
    Argument("wait_for", "CSS", "an element to wait for in the browser"),
    Argument("click", "CSS", 'a "load more" control to click'),
    Argument("scroll", "N", "the most times to scroll to the end"),
    Argument("text", "all|main|markdown|main-markdown|none", "the text to keep", exports=True),
    Argument("select", "CSS", "take the text from these elements", exports=True),
    Argument("exclude", "CSS", "leave these elements out of the text", exports=True),
    Argument("encoding", "NAME", "override the encoding that pages declare", exports=True),
    Argument("each", "CSS", "one row for each such element", exports=True),
    Argument("files", "EXTENSIONS", "download linked files: pdf,docx or all"),
    Argument("download", "FIELDS", "download the URLs in these fields"),
    Argument("check", "KINDS", "check links: external,files,assets or all"),
    Argument("login", "URL", "the page with the log-in form", remembered=False),
    Argument("user", "NAME", "who logs in", remembered=False),
    Argument("cookies", "FILE", "cookies from a browser", remembered=False),
    Argument("proxy", "URL", "a proxy, or a file of them", remembered=False),
    Argument("refresh", "false|true", "fetch the job's URLs again", remembered=False),
    Argument("retry", "transient|all", "which earlier failures to try again", remembered=False),
)

ARGUMENTS = {argument.name: argument for argument in _DEFINITIONS}


def is_remembered(name: str) -> bool:
    return name.startswith(FIELD_PREFIX) or ARGUMENTS[name].remembered


def choices_of(name: str) -> tuple[str, ...]:
    return tuple(ARGUMENTS[name].value.split("|"))
