"""Pages that stand in place of others: walls, and the error pages that a site sends for missing IDs.

Neither can be told from one response. A page is a stand-in if it comes at several addresses, or in place of a page
that answered before. So the first may be saved, and is taken out of the results when others have followed it.
"""

import re

from sitecrawler.content.memory import SiteMemory, Topic
from sitecrawler.content.sampling import Evidence, LinkSampler
from sitecrawler.extract.traits import PageTraits
from sitecrawler.urls.parts import path_of, site_of
from sitecrawler.urls.scope import SkipReason

_ALIKE = {
    SkipReason.WALL: 2,
    SkipReason.MISSING: 3,
}  # addresses at which a page must come; two IDs may well share a real one
_FEWEST_PAGES_WITH_A_BOX = 4


class StandIns:
    def __init__(self, memory: SiteMemory, kinds: LinkSampler) -> None:
        self._memory = memory
        self._kinds = kinds

    def without_template(self, url: str, traits: PageTraits) -> PageTraits:
        """A form that the site's real pages have too is their template, and makes no page a gate."""
        if not traits.forms:
            return traits
        is_template = []
        for name in (f"{site_of(url)} {form}" for form in traits.forms):
            pages = self._memory.get(Topic.FORM, name) or []
            if len(pages) < _FEWEST_PAGES_WITH_A_BOX and traits.signature not in pages:
                pages = [*pages, *[traits.signature] * (1 if traits.gate else _FEWEST_PAGES_WITH_A_BOX)]
                self._memory.put(Topic.FORM, name, pages, len(pages))
            is_template.append(len(pages) >= _FEWEST_PAGES_WITH_A_BOX)
        return traits._replace(gate=None) if all(is_template) else traits

    def count(
        self, url: str, traits: PageTraits, reason: SkipReason, *, is_certain: bool
    ) -> tuple[str, Evidence, list[str]]:
        """Note that the page came at this address. Returns its kind, whose evidence `rests` once it is a stand-in,
        and the other addresses at which it has been taken for a real page so far.
        """
        kind = f"{site_of(url)} {reason} {traits.signature}"
        return kind, *self._kinds.add_alike(kind, url, reason, enough=1 if is_certain else _ALIKE[reason])


def keeps_id(target: str, number: int) -> bool:
    """Whether a redirect leads to the ID's own page, as from `/5` to `/5/its-title`."""
    return bool(re.search(rf"(?<!\d)0*{number}(?!\d)", path_of(target)))
