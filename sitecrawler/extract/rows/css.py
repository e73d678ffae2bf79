"""Writing a short selector that matches given elements, and that will hold on the other pages of their list."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.extract.rows.naming import RECORD_NAME, name_in_class
from sitecrawler.extract.rows.parts import Part, is_lasting_name

_MOST_ANCESTORS = 6


class Fitted(NamedTuple):
    selector: str
    fit: float  # 1 if it matches the wanted elements and no others


def selector_of_rows(parts: Sequence[Part], root: LexborNode) -> str:
    """Return a selector for `each`. It names the list too if it can, since a sidebar may have the same cards."""
    own, levels = _steps(parts), _levels(parts, None)
    named = [step for level in levels for step in _steps(level) if step[0] in "#."]
    candidates = [f"{above} > {step}" for step in own for above in _steps(levels[0]) if above in named]
    candidates += [f"{above} {step}" for step in own for above in named]
    candidates.sort(key=lambda each: (each.split()[-1].isalnum() and ">" not in each, _vagueness(each)[1]))
    candidates += [*_paths(own[0], levels), *own]
    # Classes such as `.row > .col` are all over a site, so such rows are known by what they have in them.
    insides = [{step for part in record.walk() if part is not record for step in _marks(part)} for record in parts]
    marks = sorted(step for step in set.intersection(*insides) if re.search(r"title|name|^h\d", step))[:1]
    marked = [f"{selector}:has({mark})" for selector in candidates for mark in marks]
    is_descriptive = (
        _is_descriptive(own[0]) or RECORD_NAME.search(own[0] + _steps(levels[0])[0]) or parts[0].tag == "li"
    )
    candidates = [*candidates, *marked] if is_descriptive else [*marked, *candidates]
    candidates += [f"{each}{end}" for each in candidates[:12] for end in (":has(a)", ":not(:first-child)")]
    return _best(candidates, [root], parts, reads_text=True).selector


def selector_of_tables(tables: Sequence[Part]) -> str:
    step = next((step for step in _steps(tables) if step[0] in "#."), "")
    return f"table{step}"


def selector_of_parts(parts: Sequence[Part], rows: Sequence[Part], *, reads_text: bool) -> Fitted:
    """Return a selector that matches these elements within the rows, and as few others as can be."""
    own, levels = _steps(parts), _levels(parts, set(rows))
    above = [step for level in levels[:-1] for step in _steps(level)]
    candidates = [*own, *(f"{outer}{between}{step}" for between in (" ", " > ") for step in own for outer in above)]
    candidates.sort(key=_vagueness)
    for step in dict.fromkeys([own[0], _with_position(own[-1], parts)]):
        candidates += [step, *_paths(step, levels)]
    return _best(candidates, [row.node for row in rows], parts, reads_text=reads_text)


def _is_descriptive(step: str) -> bool:
    return bool(re.fullmatch(r"h\d|img|time|\[.*", step) or ("." in step and name_in_class(step.rpartition(".")[2])))


def _vagueness(selector: str) -> tuple[bool, int]:
    """Return whether no step says what its element is, and how many classes only say how it looks."""
    steps = selector.split()
    looks = ["." in step and not (_is_descriptive(step) or RECORD_NAME.search(step)) for step in steps]
    return not any(map(_is_descriptive, steps)), sum(looks)


def _marks(part: Part) -> list[str]:
    return list(filter(_is_descriptive, [*(f".{name}" for name in part.classes), part.tag])) if part.length else []


def _steps(parts: Sequence[Part]) -> list[str]:
    """Return the simple selectors that all of the elements match, the most descriptive first and their tag last."""
    tag = parts[0].tag if len({part.tag for part in parts}) == 1 and re.fullmatch(r"[a-z][\w-]*", parts[0].tag) else ""
    counts = Counter(name for part in parts for name in part.classes)
    classes = [name for name in counts if counts[name] == len(parts)]
    classes.sort(key=lambda name: not (name_in_class(name) or RECORD_NAME.search(name)))
    steps = []
    for attribute in ("itemprop", "id", "data-testid"):
        values = {part.attributes.get(attribute) or "" for part in parts}
        if len(values) == 1 and is_lasting_name(value := values.pop()) and not re.search(r"\d", value):
            steps.append(f"#{value}" if attribute == "id" else f"[{attribute}={value}]")
    steps += [f".{name}" for name in classes[:4]] + [f"{tag}.{name}" for name in classes[:1] if tag]
    if len(classes) > 1:
        steps.append(tag + "".join(f".{name}" for name in classes[:3]))
    return [*steps, tag or "*"]


def _levels(parts: Sequence[Part], last: set[Part] | None) -> list[list[Part]]:
    """Return the elements' parents, then their parents and so on, up to those in `last`."""
    levels: list[list[Part]] = []
    while all(part.parent for part in parts) and not (last and last.intersection(parts)):
        parts = list(dict.fromkeys(part.parent for part in parts if part.parent))
        levels.append(parts)
    return levels if last else levels[:_MOST_ANCESTORS]


def _paths(step: str, levels: list[list[Part]]) -> Iterator[str]:
    """Yield ever longer chains of parents, and then the same with their positions."""
    for with_positions in (False, True):
        path = step
        for level in levels:
            above = _steps(level)
            path = f"{_with_position(above[-1], level) if with_positions else above[0]} > {path}"
            yield path


def _with_position(step: str, parts: Sequence[Part]) -> str:
    """Add `:nth-of-type` if nearly all the elements have one position among several of their tag."""
    positions: Counter[int] = Counter()
    has_others = False
    for part in islice(parts, 50):
        alike = [each.mem_id for each in part.parent.node.iter() if each.tag == part.tag] if part.parent else []
        positions[alike.index(part.node.mem_id) + 1 if alike else 0] += 1
        has_others |= len(alike) > 1
    position, count = positions.most_common(1)[0]
    return f"{step}:nth-of-type({position})" if has_others and count > 0.7 * positions.total() else step


def _best(candidates: Iterable[str], roots: Sequence[LexborNode], parts: Sequence[Part], *, reads_text: bool) -> Fitted:
    """Return the first candidate that is exact, or else the nearest. Where text is read, empty elements do no harm."""
    wanted, best = {part.node.mem_id for part in parts}, Fitted("*", 0)
    for selector in dict.fromkeys(candidates):
        matches = (match for root in roots for match in root.css(selector))
        found = {each.mem_id for each in matches if not reads_text or each.mem_id in wanted or each.text(strip=True)}
        if (fit := len(found & wanted) / len(found | wanted)) == 1:
            return Fitted(selector, 1)
        if fit > best.fit:
            best = Fitted(selector, fit)
    return best
