"""What a checkbox or a drop-down list says to a reader."""

from selectolax.lexbor import LexborNode

_MOST_CHOICES = 20


def shows_a_state(checkbox: dict[str, str | None]) -> bool:
    """Whether a checkbox is a task's. A form's has a name, and one that unfolds a menu has an id or a class."""
    classes = checkbox.get("class") or ""
    is_inert = "disabled" in checkbox or not (checkbox.get("id") or classes)
    return "task" in classes or (is_inert and not checkbox.get("name"))


def shown_options(select: LexborNode) -> list[LexborNode]:
    """Return the chosen options. If there is only a prompt to choose one of a few, such as sizes, return those."""
    options, is_multiple = select.css("option"), "multiple" in select.attributes
    chosen = select.css("option[selected]")
    if not is_multiple:
        chosen = chosen[-1:] or options[:1]
    if all(map(_is_prompt, chosen)) and len(chosen) < len(options) <= _MOST_CHOICES:
        return [option for option in options if not _is_prompt(option)]
    return chosen


def _is_prompt(option: LexborNode) -> bool:
    attributes = option.attributes
    return "disabled" in attributes or ("value" in attributes and not attributes["value"])
