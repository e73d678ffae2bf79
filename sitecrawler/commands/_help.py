"""The text of `sitecrawler --help`, and the list of arguments in `scrapy crawl -h`."""

from sitecrawler.config.arguments import GROUPS, NAMED, Argument
from sitecrawler.invocation import Form, invocation, option_for

COMMANDS = {
    "status": ("JOB [URL]", "a job's counts, or what became of one URL"),
    "search": ("JOB WORDS", "search the text of a job's pages"),
    "export": ("JOB -O FILE", "write a feed from the stored pages; takes * options"),
    "report": ("JOB", "write a report as one HTML page"),
    "survey": ("URL", "look at a site before crawling it"),
    "login": ("URL", "log in by hand in a browser, for --cookies"),
    "crawl": ("SPIDER", "Scrapy's form: crawl site -a seed=URL -s JOBDIR=JOB"),
    "runspider": ("FILE", "run a spider of your own from a file"),
}
EXPORT_FLAGS = {
    "--changed": "only what the last refresh found, with the differences",
    "--history": "the same for every refresh so far",
    "--chunks": "the main content in pieces, for a search index",
    "--links": "one row for each link",
}

_START = """\
Usage: sitecrawler URL [options]
       sitecrawler COMMAND ...

Saves every page's text and a list of URLs (urls.csv) in a folder named after
the site. Stop it any way you like: the same line resumes.

Examples:
  sitecrawler example.com
  sitecrawler example.com/docs/ --scope path --text main-markdown -o book.md
  sitecrawler example.com/top --each auto -o films.xlsx
  sitecrawler example.com --files pdf,docx
  sitecrawler search example.com annual budget"""
_END = """\
Where choices are listed, the first is the default. The job remembers its
options, except for log-ins, proxies and those under "Running again".
`sitecrawler COMMAND -h` describes a command, and --version prints the version."""
_JOB_OPTIONS = (
    ("--job FOLDER", "where the job is kept; alone, it resumes that job"),
    ("-o FILE, -O FILE", "write .csv, .xlsx, .jsonl, .json, .epub, .txt, .md"),
    ("", "or .warc.gz; -O replaces a file that has other data"),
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
        "Feeds": [
            ("-O FILE", "write .csv, .xlsx, .jsonl, .json, .xml, .epub, .txt,"),
            ("", ".md or .warc.gz; FILE.xml:sitemap is a sitemap"),
            ("-o FILE", "the same, keeping what else the file holds"),
            _JOB_OPTIONS[-1],
        ],
        "Other rows; --chunks also goes with --changed": list(EXPORT_FLAGS.items()),
        "Text and fields, which the job remembers": [
            (_option(each) if is_short else f"-a {each.name}={each.value}", each.help) for each in arguments
        ],
    }
    usage = f"Usage: scrapy export {syntax}\n\n{description}.\nWithout -o or -O it writes the job's own feeds."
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
