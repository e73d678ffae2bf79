"""A number as a spreadsheet's cell shows it, by the cell's format code (ECMA-376 part 1, section 18.8.31)."""

import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

from xlrd.formatting import FDT, std_format_code_types, std_format_strings

# A date whose look depends on the reader's country is written in ISO 8601. This is Excel's own code for one.
_LOCAL_DATE = "[$-F800]d"
_BUILT_IN = {
    **std_format_strings,
    **{number: _LOCAL_DATE for number, kind in std_format_code_types.items() if kind == FDT and number > 49},
    **dict.fromkeys((14, 22, *range(27, 37)), _LOCAL_DATE),
    31: 'yyyy"年"m"月"d"日"',
}
_TOKEN = re.compile(
    r'"[^"]*"|[\\_*!].|\[[^]]*]|general|g/\w+|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+(?:\.0+)?|[abeg]+|.', re.I | re.S
)
_DATE_PART = re.compile(r"\[?(?:y+|m+|d+|h+|s+)(?:]|\.0+)?", re.I)
_LOCAL_PART = re.compile(r"[abeg]+|\[\$-(?:f[48]00|x-sys\w+)]|\[dbnum.]|上", re.I)  # eras, and words for days and hours
_FOREIGN = re.compile(r"\[\$-(?!\w*09]|en-).*")  # a locale that is not English
_CONDITION = re.compile(r"\[([<>]=?|<>|=)(-?\d+(?:\.\d+)?)]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_PADDING = {"0": "0", "#": "", "?": ""}
_ROUNDING = Context(prec=700, rounding=ROUND_HALF_UP)
_LAST_DAY = 2_957_000  # in the year 9999

Section = list[str]


def built_in_format(number: int) -> str:
    """The code of a format that files name only by its number."""
    return str(_BUILT_IN.get(number, "General"))


def format_number(value: float, code: str, epoch: datetime) -> str:
    """`epoch` is the workbook's day 0. A number that the code cannot show is written plainly."""
    tokens, shown = _section_for(value, _sections(code)) if code != "General" else ([], value)
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"  # the digits that Excel keeps
    if any(map(_DATE_PART.fullmatch, tokens)):
        return _date(value, tokens, epoch) if 0 <= value < _LAST_DAY else plain
    is_fraction = "/" in tokens and "?" in tokens
    if not tokens or is_fraction or not abs(value) < 1e300:
        return plain
    return "-" * (shown < 0) + _number(abs(Decimal(plain)), tokens).strip()


@lru_cache(maxsize=500)
def _sections(code: str) -> list[Section]:
    sections: list[Section] = [[]]
    for token in _TOKEN.findall(code[:255]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [section for section in sections[:3] if "@" not in section] or [[]]


def _section_for(value: float, sections: list[Section]) -> tuple[Section, float]:
    """Sections are for positive numbers, negative ones and zero, unless they state conditions."""
    conditions = [_CONDITION.search("".join(section)) for section in sections]
    if any(conditions):
        for section, condition in zip(sections, conditions, strict=True):
            if not condition or _COMPARE.get(condition[1], operator.ne)(value, float(condition[2])):
                return section, value
        return [], value
    if value < 0 and len(sections) > 1:
        return sections[1], -value  # that section has its own sign
    return sections[2 if value == 0 and len(sections) > 2 else 0], value


def _literal(token: str) -> str:
    """Colours and padding show nothing. `[$€-407]` is a currency sign and a locale."""
    if len(token) == 1:
        return token
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token[1] == "$" else ""
    return {'"': token[1:-1], "\\": token[1:], "!": token[1:], "_": "", "*": ""}.get(token[0], token)


def _number(value: Decimal, tokens: Section) -> str:
    places = [at for at, token in enumerate(tokens) if token in _PADDING]
    shown = [f"{value:f}" if token.lower().startswith(("general", "g/")) else _literal(token) for token in tokens]
    if not places:
        return "".join(shown)
    end = next((at for at, token in enumerate(tokens) if token.upper() in ("E+", "E-")), len(tokens))
    point = tokens.index(".") if "." in tokens[:end] else end
    whole, decimals = [at for at in places if at < point], [at for at in places if point < at < end]
    if end < len(tokens):
        return f"{float(value):.{len(decimals)}E}"
    # A comma between digits groups thousands, and one after the last digit divides by a thousand.
    commas = [at for at, token in enumerate(tokens) if token == "," and at > places[0]]
    value = value.scaleb(2 * tokens.count("%") - 3 * sum(at > places[-1] for at in commas))
    digits, _, fraction = f"{_ROUNDING.quantize(value, Decimal(10) ** -len(decimals)):f}".partition(".")
    digits, fraction = digits.lstrip("0"), fraction.rstrip("0")
    for at in commas:
        shown[at] = ""
    for count, at in enumerate(decimals):
        shown[at] = fraction[count : count + 1] or _PADDING[tokens[at]]
    is_grouped = any(at < places[-1] for at in commas)
    spelt = [digit + "," * (is_grouped and at > 0 and at % 3 == 0) for at, digit in enumerate(reversed(digits))]
    for count, at in enumerate(reversed(whole)):
        shown[at] = spelt[count] if count < len(spelt) else _PADDING[tokens[at]]
    first = whole[0] if whole else point
    shown[first] = "".join(reversed(spelt[len(whole) :])) + shown[first]
    return "".join(shown)


def _date(days: float, tokens: Section, epoch: datetime) -> str:
    parts = [token.lower() for token in tokens]
    decimals = max(len(part.partition(".")[2]) for part in parts if _DATE_PART.fullmatch(part))
    seconds = round(days * 86400, decimals)
    # Excel takes 1900 for a leap year.
    moment = epoch + timedelta(days < 60 and epoch.year < 1900, seconds)
    has_foreign_words = any(map(_FOREIGN.fullmatch, parts)) and any(part[:3] in ("mmm", "ddd") for part in parts)
    if has_foreign_words or any(map(_LOCAL_PART.fullmatch, parts)):
        return f"{moment:%H:%M:%S}" if days < 1 else moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    hour = (moment.hour % 12 or 12) if "am/pm" in parts or "a/p" in parts else moment.hour
    numbers = {"d": moment.day, "m": moment.month, "h": hour, "s": moment.second}
    noon = "AP"[moment.hour // 12]
    named = {"am/pm": f"{noon}M", "a/p": noon, "mmmmm": f"{moment:%b}"[0]} | {
        part: moment.strftime(directive)
        for part, directive in {"mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "y": "%y", "yy": "%y"}.items()
        if part in parts
    }
    places = [at for at, part in enumerate(parts) if _DATE_PART.fullmatch(part)]
    units = "".join(parts[at].lstrip("[")[0] for at in places)
    shown = [named.get(part) or _literal(token) for part, token in zip(parts, tokens, strict=True)]
    for count, (at, unit) in enumerate(zip(places, units, strict=True)):
        part, _, zeros = parts[at].partition(".")
        if part in named:
            continue
        if part[0] == "[":  # elapsed time
            number = int(seconds // {"h": 3600, "m": 60}.get(unit, 1))
        elif units[: count + 1].endswith("hm") or units[count:].startswith("ms"):
            number = moment.minute
        else:
            number = numbers.get(unit, moment.year)
        shown[at] = str(number).zfill(len(part.strip("[]"))) + f"{seconds % 1:.{len(zeros)}f}"[1:]
    return "".join(shown).strip()
