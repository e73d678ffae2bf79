"""What the markup of a list's page says of its links."""

from sitecrawler.extract.links import link_resolver
from sitecrawler.extract.page import Source, parse_stored

_IN_A_PAGER = ", ".join(
    [
        "a[rel~=next i], a[rel~=prev i], link[rel~=next i], a[class*=next i], li[class*=next i] > a, a[id*=next i]",
        *(f"[{name}*={word} i]" for name in ("class", "id", "aria-label") for word in ("pagin", "pager", "paging")),
    ]
)
_MOST_IN_A_PAGER = 60  # an element with more links has the list in it too


def links_by_markup(packed: Source, each: str) -> tuple[set[str], set[str]]:
    """Return the URLs that are marked as a pager's, and those that only the rows link to."""
    if (parsed := parse_stored(packed)) is None:
        return set(), set()
    tree, url_of = parsed[0].tree, link_resolver(parsed[1], packed.encoding)
    in_rows = {link.mem_id for row in tree.css(each) for link in row.css("[href]")}
    marked = (links for element in tree.css(_IN_A_PAGER) if len(links := element.css("[href]")) <= _MOST_IN_A_PAGER)
    in_pagers = [link for links in marked if not any(each.mem_id in in_rows for each in links[1:]) for link in links]
    urls = {link.mem_id: url for link in tree.css("[href]") if (url := url_of(link.attrs.get("href") or ""))}
    elsewhere = {url for key, url in urls.items() if key not in in_rows}
    return {urls[link.mem_id] for link in in_pagers if link.mem_id in urls}, set(urls.values()) - elsewhere
