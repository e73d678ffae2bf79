"""The table of arguments in docs/reference.md. `python -m tests.support.reference` writes it there."""

import re

from sitecrawler.config.arguments import GROUPS, Argument
from tests.support.cli import ROOT

REFERENCE = ROOT / "docs/reference.md"
_HEAD = "| Name | Value | Meaning |\n| --- | --- | --- |\n"


def with_current_table(text):
    table = "".join(_row(argument) for group in GROUPS.values() for argument in group)
    before, after = text.split(_HEAD)
    return before + _HEAD + table + re.sub(r"\A(\|.*\n)*", "", after)


def _row(argument: Argument):
    values = ", ".join(f"`{choice}`" for choice in argument.value.split("|"))
    meaning = ". ".join(filter(None, (argument.help[0].upper() + argument.help[1:], argument.details)))
    return f"| `{argument.name}`{' *' * argument.exports} | {values} | {meaning} |\n"


if __name__ == "__main__":
    REFERENCE.write_text(with_current_table(REFERENCE.read_text("utf-8")), "utf-8", newline="\n")
