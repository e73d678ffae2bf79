"""Rewriting a page so that it works from a folder, and sends nothing to the live site."""

import re
from functools import lru_cache
from html import escape
from importlib.resources import files

from selectolax.lexbor import LexborNode

from sitecrawler.extract.assets import (
    ADDED_RULES,
    LAZY_SOURCE_SETS,
    Asset,
    asset_attributes,
    kind_of_link,
)
from sitecrawler.extract.dom import Dom
from sitecrawler.extract.images import own_source
from sitecrawler.extract.links import refresh_target
from sitecrawler.extract.references import SHORT_DELAY
from sitecrawler.outputs.mirror.modules import embedded_module, with_embedded_imports
from sitecrawler.outputs.mirror.places import NOWHERE, Addresses
from sitecrawler.urls.parts import digest

# Firefox does not take a `file:` URL for 'self'.
_POLICY = "default-src 'self' file: data: blob: 'unsafe-inline' 'unsafe-eval'; form-action 'self' file:"
_GUARD, _REVEAL = (
    re.sub(r"(?m)^ *(?://.*)?|\n", "", files(__package__).joinpath(name).read_text("utf-8"))
    for name in ("guard.js", "reveal.js")
)
_BLANK = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg'/%3E"
_DEEPEST_NESTING = 2
_LARGEST_SPRITE = 4 * 1024 * 1024

_DOCTYPE = re.compile(r"(?:\s|<!--(?>.*?-->)|<\?[^>]*>)*+(<!doctype[^>]*>)", re.I | re.S)
_HINTS = frozenset("preconnect dns-prefetch prefetch prerender preload modulepreload manifest".split())
_REPLACED_HEADERS = ("content-type", "content-security-policy")
_GOES_TO = re.compile(
    r"""(?P<before>(?:\blocation(?:\.href)?\s*=|(?:\blocation\.(?:assign|replace)|window\.open|(?<![\w.])open)\()"""
    r"""\s*["'])(?P<href>[^"'\s#][^"'\s]*)(?=["'](?!\s*\+))"""
)
_NAMES_A_FILE = re.compile(
    r"""(?P<before>["'])(?P<href>(?:https?:)?\\?/[^"'\s?]{1,300}\.(?:js|css|png|jpe?g|gif|svg|webp|avif)"""
    r"""(?:\?[^"'\s\\]*)?)(?=\\?["'])"""
)
_LOOKS_LIKE_AN_ADDRESS = re.compile(r"[/?]|\.[a-z]")
_LIVE = ("http://", "https://")


def copy_of_page(html: str, dom: Dom, addresses: Addresses, *, is_rendered: bool) -> str:
    """Return the page's copy, to be written in UTF-8. `dom` is `html` parsed, and is changed.

    A rendered page loses its scripts, which would build its content a second time.
    """
    root, head = dom.tree.root, dom.tree.head
    assert root is not None and head is not None
    _rewrite(root, addresses, is_rendered=is_rendered)
    first, has_modules = head.first_child, bool(root.css_first("script[type=module i]"))
    for element in _our_head(addresses.site, is_rendered, has_modules):
        (first.insert_before if first else head.insert_child)(element)
    # The parser keeps only the doctype's name, and the rest decides whether a browser lays the page out in quirks mode.
    doctype = _DOCTYPE.match(html)
    return f"{doctype[1] if doctype else ''}{root.html}"


@lru_cache(maxsize=100)
def _our_head(way_up: str, is_rendered: bool, has_modules: bool) -> list[LexborNode]:
    policy = _POLICY + "; script-src 'none'" * is_rendered
    guard = "" if is_rendered else f'<script data-site="{way_up}">{_GUARD}{_REVEAL * has_modules}</script>'
    head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">{guard}'
    return Dom(head).tree.css("head > *")


def _rewrite(root: LexborNode, addresses: Addresses, *, is_rendered: bool, nesting: int = 0) -> None:
    for element in root.css("base, meta, link, script"):
        if not _adapt(element, addresses, is_rendered=is_rendered):
            element.decompose()
    _rewrite_assets(root, addresses)
    _rewrite_links(root, addresses)
    for element in root.css("pre, textarea"):  # parsing drops a line break at the start, and would drop a second
        if (first := element.first_child) and (first.text_content or "").startswith("\n"):
            first.insert_before("\n")
    if nesting >= _DEEPEST_NESTING:
        return
    for fragment in root.template_fragments():
        if fragment.parent and "shadowrootmode" in fragment.parent.attrs:
            _rewrite(fragment, addresses, is_rendered=is_rendered, nesting=nesting)
    for element in root.css("noscript, iframe[srcdoc]"):  # to the parser their markup is text
        is_frame, lacking = element.tag == "iframe", set(addresses.lacking)
        inner = Dom(element.attrs.get("srcdoc") or "" if is_frame else f"<body>{element.text()}").tree
        assert inner.root is not None and inner.body is not None
        _rewrite(inner.root, addresses, is_rendered=is_rendered, nesting=nesting + 1)
        addresses.lacking = lacking  # these were never asked for
        if is_frame:
            element.attrs["srcdoc"] = inner.html or ""
        else:
            _set_text(element, inner.body.inner_html or "")


def _adapt(element: LexborNode, addresses: Addresses, *, is_rendered: bool) -> bool:
    """Adapt a `base`, `meta`, `link` or `script`. Returns False if the copy is better without it."""
    attributes, tag = element.attributes, element.tag
    if tag == "base":
        if "href" in attributes:
            del element.attrs["href"]
        return "target" in attributes
    if tag == "meta":
        header = (attributes.get("http-equiv") or "").strip().lower()
        if header == "refresh":
            return _adapt_refresh(element, addresses)
        return "charset" not in attributes and header not in _REPLACED_HEADERS
    if tag == "link":
        relations = (attributes.get("rel") or "").lower().split()
        # A script may turn a preloaded style sheet into a real one.
        return _HINTS.isdisjoint(relations) or "stylesheet" in relations or attributes.get("as") == "style"
    if is_rendered:
        return False
    code = changed = element.text()
    if (attributes.get("type") or "").lower() == "module":
        changed = with_embedded_imports(code, addresses) or code
        if (source := attributes.get("src")) and (embedded := embedded_module(source, addresses)):
            element.attrs["src"] = embedded
    if (changed := _lead_to_copies(changed, addresses)) != code:
        _set_text(element, changed)
    return True


def _adapt_refresh(meta: LexborNode, addresses: Addresses) -> bool:
    """Keep a refresh that moves on to a copy. One that moves to the live site becomes a link."""
    content = meta.attrs.get("content") or ""
    if not (SHORT_DELAY.match(content) and (href := refresh_target(content))):
        return False
    if copy := addresses.copy_of(href):
        meta.attrs["content"] = f"{content[: content.rindex(href)]}{copy}"
        return True
    if (live := addresses.link(href)).startswith(_LIVE) and (body := meta.parser.body):
        body.insert_child(_element(_link_to(live), "a"))
    return False


def _rewrite_assets(root: LexborNode, addresses: Addresses) -> None:
    for element, attribute, parts in list(asset_attributes(root)):
        value = addresses.fill(parts)
        if not attribute:
            _set_text(element, value.replace("</", "<\\/"))
        elif element.tag == "use" and isinstance(parts[0], Asset):
            element.attrs[attribute] = _embed_symbol(element, parts[0].address, addresses) or value
        else:
            element.attrs[attribute] = value
        if element.tag == "iframe" and attribute == "src" and value.startswith(_LIVE) and "srcdoc" not in element.attrs:
            element.attrs["srcdoc"] = _link_to(value)
    for name in ("integrity", "crossorigin"):  # with either, a browser refuses a `file:` URL
        for element in root.css(f"[{name}]"):
            del element.attrs[name]
    for element in root.css("img, source"):
        _show_lazy_image(element)
    for element in root.css(f"[{ADDED_RULES}]"):
        rules = (element.attrs.get(ADDED_RULES) or "").replace("</", "<\\/")
        del element.attrs[ADDED_RULES]
        if element.tag == "style":
            _set_text(element, rules)
        elif body := element.parser.body:  # they were the document's own, and come last
            body.insert_child(_element(f"<style>{rules}</style>", "style"))


def _show_lazy_image(image: LexborNode) -> None:
    """Do what the page's script would, since that may be gone or may not work offline."""
    for name in LAZY_SOURCE_SETS:
        if candidates := image.attrs.get(name):
            image.attrs["srcset"] = candidates
    source = own_source(image) or (image.attrs.get("src") and _BLANK)  # a tracking pixel has no source
    if image.tag == "img" and source and not source.startswith((*_LIVE, "about:")):
        image.attrs["src"] = source


def _embed_symbol(use: LexborNode, href: str, addresses: Addresses) -> str | None:
    """Put a symbol of an SVG sprite into the page, since a browser takes none from a `file:` URL. Returns its link."""
    sprite, name = addresses.content_of(href, _LARGEST_SPRITE), href.partition("#")[2]
    if not (sprite and (symbol := _symbols_in(sprite).get(name))):
        return None
    definitions = _element(f"<svg><defs>{symbol}</defs></svg>", "defs")
    assert definitions.first_child is not None
    definitions.first_child.attrs["id"] = own_name = f"sprite-{digest(symbol):x}"
    use.insert_before(definitions)
    return f"#{own_name}"


@lru_cache(maxsize=4)
def _symbols_in(sprite: bytes) -> dict[str | None, str | None]:
    return {element.id: element.html for element in Dom(sprite.decode(errors="replace")).tree.css("svg [id]")}


def _rewrite_links(root: LexborNode, addresses: Addresses) -> None:
    for element in root.css("a, area, link, form, option, [onclick]"):
        attributes, tag = element.attrs, element.tag
        name = "action" if tag == "form" else "value" if tag == "option" else "href"
        if tag == "a" and name not in attributes:
            name = "xlink:href"
        if code := attributes.get("onclick"):
            attributes["onclick"] = _lead_to_copies(code, addresses)
        if not (href := attributes.get(name)) or (tag == "link" and kind_of_link(element.attributes)):
            continue
        if tag == "option":
            changed = (_LOOKS_LIKE_AN_ADDRESS.search(href) and addresses.copy_of(href)) or href
        elif href[:11].lower() == "javascript:":
            changed = _lead_to_copies(href, addresses)
        else:
            changed = addresses.link(href)
        if changed != href:
            attributes[name] = changed
            if changed == NOWHERE:
                attributes["title"] = "This link may change the live site, so the copy leaves it out."


def _lead_to_copies(code: str, addresses: Addresses) -> str:
    """Change the addresses that a script plainly goes to, and the files that it names, to those of their copies."""

    def change(found: re.Match[str]) -> str:
        return found["before"] + (addresses.copy_of(found["href"].replace("\\/", "/")) or found["href"])

    code = _GOES_TO.sub(change, code) if "location" in code or "open(" in code else code
    return _NAMES_A_FILE.sub(change, code)


def _link_to(url: str) -> str:
    return f'<a href="{escape(url)}" target="_top">{escape(url)}</a>'


def _element(html: str, selector: str) -> LexborNode:
    element = Dom(html).tree.css_first(selector)
    assert element is not None
    return element


def _set_text(element: LexborNode, text: str) -> None:
    for child in list(element.iter(include_text=True)):
        child.decompose()
    element.insert_child(text)
