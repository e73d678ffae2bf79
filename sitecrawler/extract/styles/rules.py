"""What a CSS rule does to text, and to which elements."""

import re
from enum import Enum
from functools import cached_property
from typing import NamedTuple

_ANIMATED = r"animation(?:-name)?\s*:(?!\s*none)"
_STRETCHED = r"(?:min-height|padding-top|padding-bottom|flex|flex-grow)\s*:(?!\s*(?:0(?![.\d])|none))"
_OVERFLOWS = r"overflow(?:-y)?\s*:\s*visible"
_IN_THE_FLOW = r"position\s*:\s*static"
_EVERY_SCREEN = re.compile(r"(?:^|,)\s*(?:only\s+)?(?:all|screen)\s*(?:,|$)|^\s*$", re.I)


class Effect(Enum):
    """A way to hide text, or to keep its lines.

    Each has its own properties, the plainest declarations that turn it on and off, and a pattern for declarations of
    other properties that defeat it. Those do so whatever their rule's place in the cascade is.
    """

    DISPLAY = "display all", "display:none", "display:block"
    VISIBILITY = "visibility", "visibility:hidden", "visibility:visible", _ANIMATED
    OPACITY = "opacity", "opacity:0", "opacity:1", _ANIMATED
    FONT_SIZE = "font-size font", "font-size:0", "font-size:1em"
    INDENT = "text-indent", "text-indent:-9999px", "text-indent:0"
    HEIGHT = "height max-height", "overflow:hidden;height:0", "height:auto", f"{_ANIMATED}|{_STRETCHED}|{_OVERFLOWS}"
    OFF_SCREEN = "left right top inset", "position:absolute;left:-9999px", "left:0", f"{_ANIMATED}|{_IN_THE_FLOW}"
    LINES = "white-space white-space-collapse", "white-space:pre", "white-space:normal"

    def __init__(self, properties: str, on: str, off: str, defeat: str = "(?!)") -> None:
        self.properties, self.on, self.off, self.defeat = properties.split(), on, off, defeat

    @cached_property
    def mention(self) -> re.Pattern[str]:
        """It finds each declaration that bears on the effect."""
        return re.compile(rf"(?<![\w-])(?:(?:{'|'.join(self.properties)})\s*:|{self.defeat})", re.I)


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
    """What one block of declarations does to an effect."""

    effect: Effect
    is_on: bool
    is_important: bool


def is_unconditional(media: str) -> bool:
    """Whether a media query holds on every screen."""
    return bool(_EVERY_SCREEN.search(media))
