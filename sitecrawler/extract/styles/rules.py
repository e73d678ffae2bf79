"""What a CSS rule does to text, and to which elements."""

import re
from enum import Enum
from typing import NamedTuple

_EVERY_SCREEN = re.compile(r"(?:^|,)\s*(?:only\s+)?(?:all|screen)\s*(?:,|$)|^\s*$", re.I)


class Effect(Enum):
    """A way to hide text, or to keep its lines.

    Each has the properties that bear on it, and the plainest declarations that turn it on and off.
    """

    DISPLAY = "display all", "display:none", "display:block"
    VISIBILITY = "visibility animation animation-name", "visibility:hidden", "visibility:visible"
    OPACITY = "opacity animation animation-name", "opacity:0", "opacity:1"
    FONT_SIZE = "font-size font", "font-size:0", "font-size:1em"
    INDENT = "text-indent", "text-indent:-9999px", "text-indent:0"
    HEIGHT = "height max-height min-height padding-top padding-bottom", "overflow:hidden;height:0", "height:auto"
    OFF_SCREEN = "left right top inset animation animation-name", "position:absolute;left:-9999px", "left:0"
    LINES = "white-space white-space-collapse", "white-space:pre", "white-space:normal"

    def __init__(self, properties: str, on: str, off: str) -> None:
        self.properties, self.on, self.off = properties.split(), on, off
        self.mention = re.compile(rf"(?<![\w-])(?:{'|'.join(self.properties)})\s*:", re.I)


class Selector(NamedTuple):
    """A name is written as `.class`, `#id` or `[attribute`."""

    text: str
    specificity: int
    is_steady: bool  # it has no state such as `:hover`, so the markup alone says what it matches
    tag: str  # of the element that it styles, or nothing
    names: frozenset[str]  # of that element
    context: frozenset[str]  # the names of the elements around it


class Rule(NamedTuple):
    selector: Selector
    effect: Effect
    is_on: bool  # False if it undoes the effect, as `display: block` does
    is_important: bool
    is_conditional: bool  # it is in a media query, a layer or the like

    def css(self) -> str:
        """Return a statement that parses to this rule alone."""
        declaration = self.effect.on if self.is_on else self.effect.off
        statement = f"{self.selector.text}{{{declaration}{'!important' * self.is_important}}}"
        return f"@media (any){{{statement}}}" if self.is_conditional else statement


class Declared(NamedTuple):
    effect: Effect
    is_on: bool
    is_important: bool


def is_unconditional(media: str) -> bool:
    return bool(_EVERY_SCREEN.search(media))
