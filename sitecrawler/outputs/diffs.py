"""The difference between two texts, written for a person to read."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from sitecrawler.extract.splitting import letters_of, without_markup

_CONTEXT = 60  # characters
_MOST_PAIRS = 1_000_000  # of lines that are compared with each other


def text_diff(before: str, after: str, noisy_lines: Iterable[str] = ()) -> str:
    """Return the lines that went (`- `) and came (`+ `). A line above each group says where it is.

    That line also keeps a spreadsheet from taking the first sign for the start of a formula.
    The noisy lines are left out, unless nothing else differs.
    """
    old, new = ([line for line in text.split("\n") if line.strip()] for text in (before, after))
    groups, lines = list(_groups(old, new)), []
    if noise := {letters_of(without_markup(line)) for line in noisy_lines}:
        quiet = [(place, _without(went, noise), _without(came, noise)) for place, went, came in groups]
        groups = [(place, went, came) for place, went, came in quiet if went or came] or groups
    for place, went, came in groups:
        above = new[place - 1].strip() if place else ""
        lines.append(f'After "{"..." * (len(above) > _CONTEXT)}{above[-_CONTEXT:]}":' if place else "At the start:")
        lines += signed(went, came)
    return "\n".join(lines)


def _without(lines: list[str], noise: set[str]) -> list[str]:
    return [line for line in lines if letters_of(without_markup(line)) not in noise]


def _groups(old: list[str], new: list[str]) -> Iterator[tuple[int, list[str], list[str]]]:
    """Yield a position in `new`, the lines that went there, and those that came."""
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if len(old) * len(new) > _MOST_PAIRS:  # aligning them may take minutes, so lines that only moved are passed over
        had, has = set(old), set(new)
        went, came = [line for line in old if line not in has], [line for line in new if line not in had]
        if went or came:
            yield start, went, came
        return
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            yield start + new_start, old[old_start:old_end], new[new_start:new_end]


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """Return the length of what both begin with."""
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def signed(went: Iterable[str], came: Iterable[str]) -> list[str]:
    return [*(f"- {line}" for line in went), *(f"+ {line}" for line in came)]


def within(diff: str, longest: int | None) -> str:
    """Cut a diff to this many characters, and say so at its end."""
    return diff if longest is None or len(diff) <= longest else f"{diff[: longest - 6]}\n[cut]"


def gist(old: str, new: str) -> tuple[str, str]:
    """Shorten two versions of a line to the words around their first difference."""
    old, new = " ".join(old.split()), " ".join(new.split())
    fits = max(len(old), len(new)) <= 1.5 * _CONTEXT
    start = 0 if fits else max(shared_start(old, new) - _CONTEXT // 2, 0)
    end = start + int(1.5 * _CONTEXT)
    old, new = (f"{'...' * bool(start)}{line[start:end]}{'...' * (len(line) > end)}" for line in (old, new))
    return old, new
