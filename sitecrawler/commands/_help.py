"""The text of `sitecrawler --help`, and the list of arguments in `scrapy crawl -h`."""

from sitecrawler.config.arguments import GROUPS, NAMED, Argument
from sitecrawler.invocation import Form, invocation, option_for

COMMANDS = {
    "status": ("JOB [URL]", "count a job's URLs, or say what became of one"),
    "search": ("JOB WORDS", "search the text of a job's pages"),
    "export": ("JOB -O FILE", "write a table, a book or more from the stored pages"),
    "report": ("JOB", "write broken links, changes and all URLs as HTML"),
    "survey": ("URL", "look at a site before crawling it"),
    "login": ("URL", "log in by hand in a browser, for --cookies"),
    "crawl": ("SPIDER", "Scrapy's form: crawl site -a seed=URL -s JOBDIR=JOB"),
    "runspider": ("FILE", "run a spider of your own from a file"),
}
EXPORT_FLAGS = {
    "--changed": "the pages that the last refresh found changed",
    "--history": "the changes that every refresh so far has found",
    "--chunks": "the pages' main text in pieces, for a search index",
    "--links": "every link, with its page, text and outcome",
}

_START = """\
Usage: sitecrawler URL [options]
       sitecrawler COMMAND ...

Saves every page's text and a list of URLs (urls.csv) in a folder named after
the site. That folder is the JOB. Stop the crawl any way you like: the same
line resumes it.

Examples:
  sitecrawler example.com
  sitecrawler example.com/docs/ --scope path --text main-markdown -o book.epub
  sitecrawler example.com/top --each auto -o films.xlsx
  sitecrawler example.com --mirror
  sitecrawler example.com --files pdf,docx
  sitecrawler search example.com annual budget"""
_END = """\
Where choices are listed, the first is the default. Options with * also work
with export. The job remembers its options, except for log-ins, proxies and
those under "Running again". An empty value, as in --deny=, resets one.
`sitecrawler COMMAND -h` describes a command, and --version prints the version."""
_FEED_OPTIONS = (
    ("-o FILE", "write a table (.csv, .xlsx), data (.jsonl, .json,"),
    ("", ".xml), a book (.epub, .txt, .md), a web archive"),
    ("", "(.warc.gz) or a sitemap (FILE.xml:sitemap)"),
    ("-O FILE", "the same, but replace whatever else the file holds"),
)
_JOB_OPTIONS = (
    ("--job FOLDER", "the job's folder; with no URL, resume that job"),
    *_FEED_OPTIONS,
    ("--delay SECONDS", "the least time between two requests to a host"),
    ("-s NAME=VALUE", "any Scrapy setting; -L INFO shows Scrapy's log"),
)
_COLUMN = 24


def short_help() -> str:
    sections = {
        "Commands": [(f"{name} {syntax}", text) for name, (syntax, text) in COMMANDS.items()],
        "The job": list(_JOB_OPTIONS),
    }
    for title, group in GROUPS.items():
        sections[title] = [(_option(each), each.help + " *" * each.exports) for each in group if each.name != "seed"]
    return "\n\n".join([_START, *(_section(title, rows) for title, rows in sections.items()), _END])


def arguments_help() -> str:
    rows = [(f"{each.name}={each.value}", each.help) for group in GROUPS.values() for each in group]
    return _section("Arguments of the site spider (-a); the first choice is the default", rows)


def export_help(syntax: str, description: str) -> str:
    """Return the text of `export -h`, with the arguments in the form that the user has typed the command in."""
    is_short = invocation.form is Form.SHORT
    arguments = [each for group in GROUPS.values() for each in group if each.exports]
    sections = {
        "What to write": [*_FEED_OPTIONS, _JOB_OPTIONS[-1]],
        "In place of a row for each URL (--chunks and --changed also work together)": list(EXPORT_FLAGS.items()),
        "Options that the job remembers": [
            (_option(each) if is_short else f"-a {each.name}={each.value}", each.help) for each in arguments
        ],
    }
    usage = (
        f"Usage: scrapy export {syntax}\n\n{description}.\nJOB is the crawl's folder. Its text files and lists"
        " are brought up to date too.\nWithout -o or -O, the feeds that the crawl was given are written again."
    )
    return "\n\n".join([usage, *(_section(title, rows) for title, rows in sections.items())]) + "\n"


def _option(argument: Argument) -> str:
    value = f"NAME={argument.value}" if argument.name in NAMED else argument.value
    return option_for(argument.name) if argument.is_flag else f"{option_for(argument.name)} {value}"


def _section(title: str, rows: list[tuple[str, str]]) -> str:
    lines = [f"{title}:"]
    for left, right in rows:
        on_its_own = len(left) >= _COLUMN
        lines += [f"  {left}", f"  {'':{_COLUMN}}{right}"] if on_its_own else [f"  {left:{_COLUMN}}{right}"]
    return "\n".join(lines)
