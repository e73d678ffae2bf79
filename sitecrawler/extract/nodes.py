"""Walking from a node of a parsed page to its ancestors and its siblings."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode


def outwards(element: LexborNode | None) -> Iterator[LexborNode]:
    """Yield the element and then its ancestors."""
    while element is not None and element.is_element_node:
        yield element
        element = element.parent


def siblings(node: LexborNode, side: str) -> Iterator[LexborNode]:
    """Yield the elements and the text on one side, `prev` or `next`, from the nearest. White space is no text."""
    while (node := getattr(node, side)) is not None:
        if node.is_element_node or (node.text_content or "").strip():
            yield node


def sibling_elements(node: LexborNode, side: str) -> Iterator[LexborNode]:
    return (each for each in siblings(node, side) if each.is_element_node)
