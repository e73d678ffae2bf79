"""Reading the text files that users hand us, and the seeds in them. No message repeats a secret from a file."""

import re
from pathlib import Path

from scrapy.http import TextResponse

from sitecrawler.config.seeds import Seed, hide_password, parse_seed
from sitecrawler.config.tables import Row, column_of, rows_of
from sitecrawler.errors import ArgumentError

_LARGEST_FILE = 256 * 1024 * 1024
_SEED_HEADING = re.compile(
    r"(?:(?:start|seed|page|site|web|full)[ _-]?)?(?:urls?|address(?:es)?)|seeds?|links?|(?:web ?)?sites?|domains?"
    r"|home ?pages?|网址|链接|域名",
    re.I,
)
# It also matches a mistyped URL, which must be refused rather than taken for a title.
_ADDRESS = re.compile(
    r"\S*//|(?:\S+:\S*@)?(?:(?:[\w-]+\.)+[^\W\d][\w-]+\.?|\d+(?:\.\d+){3}|localhost|\[[\w:]+\])(?:[:/?#]|$)", re.I
)


def read_text(argument: str, name: str) -> str:
    """Return the text of the file that an argument names, with `\\n` between its lines."""
    path = Path(name.strip("'\"")).expanduser()
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise ArgumentError(f"{argument}: cannot read {hide_password(name)}: {error.strerror}.") from None
    text = "\0" if len(data) > _LARGEST_FILE else TextResponse("about:blank", body=data).text
    if "\0" in text:
        raise ArgumentError(
            f"{argument}: {name} is not a text file of at most 256 MiB.", fix="Save it as plain text or as CSV."
        )
    return re.sub("[\ufeff\u200b\x1a]", "", "\n".join(text.splitlines()))


def read_rows(argument: str, name: str, heading: re.Pattern[str], entry: re.Pattern[str]) -> list[Row]:
    """Return the rows of a list or a spreadsheet. The patterns are those of `tables.rows_of`."""
    is_sheet = name.strip("'\"").lower().endswith(".csv")
    return rows_of(read_text(argument, name), heading, entry, is_sheet=is_sheet)


def read_seeds(name: str) -> list[Seed]:
    """Return the seeds in a file with one URL a line, or in the URL column of a spreadsheet."""
    seeds = []
    for line, entry in column_of(read_rows("seeds", name, _SEED_HEADING, _ADDRESS), _SEED_HEADING, _ADDRESS):
        place = f"seeds: {name}, line {line}"
        seed = parse_seed(entry, place)
        if seed.may_use_http and not re.search(r"[.:]|^localhost", seed.text.partition("/")[0]):
            raise ArgumentError(f"{place}: {entry!r} is not a web address.", fix="Start a comment with #.")
        seeds.append(seed)
    if not seeds:
        raise ArgumentError(f"seeds: {name} has no URLs.", fix="Write one URL a line.")
    return seeds
