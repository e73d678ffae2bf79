"""What a crawl does for `each`: finding the rows on the seed, and keeping to the pages of their list."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace

from sitecrawler.columns import AUTO, FoundSelectors, finds_selectors, with_found
from sitecrawler.content.links import name_in, turns_the_page
from sitecrawler.crawling.facts import ResponseFacts
from sitecrawler.crawling.parsing import READ_AGAIN_SECONDS, ResponseParser
from sitecrawler.extract.extraction import Extraction, extraction_of
from sitecrawler.extract.fields import MAIN_LINK
from sitecrawler.extract.links import NO_LABEL
from sitecrawler.extract.page import Page, UnreadableError, extract_stored
from sitecrawler.extract.pagers import WORDS
from sitecrawler.extract.rows.pager import links_by_markup
from sitecrawler.frontier.outbox import Outbox
from sitecrawler.job import notes
from sitecrawler.job.records import Lease
from sitecrawler.outputs.selectors import SECONDS_TO_FIND, store_found_selectors
from sitecrawler.run import Run
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.kinds import Kind
from sitecrawler.urls.lists import place_in_list
from sitecrawler.urls.parts import path_of

_NEXT, _MORE, _VAGUE = (re.compile(WORDS[name], re.I) for name in ("next", "more", "vague"))


class RowFinder:
    def __init__(self, run: Run, parser: ResponseParser, outbox: Outbox) -> None:
        self._run, self._parser, self._outbox = run, parser, outbox
        self._arguments, self._asked = run.config.arguments, run.config.extraction
        self._finds, self._follows_pager = finds_selectors(self._arguments), run.config.options.pager_only
        self._found_on = ""
        self._turn = asyncio.Lock()

    async def open(self) -> None:
        """Take up the selectors of an earlier run, or find them in the pages that it saved."""
        if self._finds and self._run.config.resumed:
            await self._run.in_job_thread(store_found_selectors, self._run.job)
            await self._recall()

    async def extraction(self) -> Extraction:
        """Return what pages are read with now. Another worker may have found the selectors."""
        if self._parser.extraction.lacks_selectors:
            await self._recall()
        return self._parser.extraction

    async def with_rows(self, lease: Lease, facts: ResponseFacts) -> ResponseFacts:
        """Called for each page that is to be saved. Returns it with its rows, and with its links marked."""
        if self._finds and facts.page and lease.kind != Kind.DETAIL:
            with suppress(UnreadableError):
                facts = await self._with_found(lease, facts, facts.page)
        if self._follows_pager and (page := facts.page):
            for url in page.links.keys() - await self._links_to_follow(lease.url, facts, page):
                page.links[url] |= Hint.OFF_LIST.value
        return facts

    async def _links_to_follow(self, url: str, facts: ResponseFacts, page: Page) -> set[str]:
        extraction, marked, in_rows = self._parser.extraction, set[str](), set[str]()
        if not page.rows:
            return frames_of(page) if extraction.lacks_selectors else set()
        with suppress(UnreadableError):
            marked, in_rows = await self._run.readers.call(
                READ_AGAIN_SECONDS, links_by_markup, facts.source(), extraction.each
            )
        return pager_of(url, page, marked, in_rows)

    async def _with_found(self, lease: Lease, facts: ResponseFacts, page: Page) -> ResponseFacts:
        parser, readers = self._parser, self._run.readers
        async with self._turn:
            lacks_selectors = (await self.extraction()).lacks_selectors
            may_have_the_list = self._asked.each != AUTO or lease.distance.depth == 0 or self._follows_pager
            # The page that they were found on may have been redesigned since, or have turned out to need a browser.
            previous = lease.previous if lease.url == self._found_on else None
            are_outdated = previous is not None and (not page.rows or previous.rendered != facts.rendered)
            if (lacks_selectors and may_have_the_list) or are_outdated:
                from sitecrawler.extract.rows.finding import find_selectors

                source, asked = facts.source()._replace(url=lease.url), self._arguments["each"]
                if found := await readers.call(SECONDS_TO_FIND, find_selectors, source, self._asked, asked):
                    self._outbox.note(notes.FOUND_SELECTORS, found)
                    self._use(found)
        extraction, read_with = parser.extraction, facts.extraction or self._asked
        if (read_with.each, read_with.fields) == (extraction.each, extraction.fields):
            return facts
        extraction = replace(extraction, template=read_with.template)
        again = await readers.call(READ_AGAIN_SECONDS, extract_stored, facts.source(), extraction, page.packed_text)
        return facts._replace(page=page._replace(fields=again.fields, rows=again.rows), extraction=extraction)

    async def _recall(self) -> None:
        found = await self._run.in_job_thread(self._run.job.db.recall, notes.FOUND_SELECTORS)
        if found and found["asked"] == self._arguments["each"]:
            self._use(found)

    def _use(self, found: FoundSelectors) -> None:
        self._found_on, extraction = found["url"], extraction_of(with_found(self._arguments, found))
        self._parser.extraction = replace(self._parser.extraction, each=extraction.each, fields=extraction.fields)


def pager_of(url: str, page: Page, marked: set[str], in_rows: set[str]) -> set[str]:
    """Return the links that may lead to other pages of this page's list. The sets are those of `links_by_markup`.

    A wrong one costs a request and a missed one the rest of the list, so any number or arrow outside the rows will do.
    """
    own_list, stem = place_in_list(url)[0], re.sub(r"(?:\d+/?|/)?(?:\.\w+)?$", "", path_of(url))
    main_links = {link for row in page.rows for link in row.get(MAIN_LINK, ())}
    numbered = {link for link in page.links if (place := place_in_list(link))[0] == own_list and place[1] >= 0}

    def may_turn_the_page(link: str) -> bool:
        if link in marked or link not in page.labels or place_in_list(link)[0] == own_list:
            return True  # a link with no label came from the browser or from a header
        name = name_in(page.labels[link])
        if link in main_links or (link in in_rows and not path_of(link).startswith(stem)):
            return False
        if numbered and name.isdecimal():
            return False  # the pages' numbers are in their URLs, so this is another number, such as a size
        # "More" and "Last chance" may be a menu's words, and an icon or a letter anything.
        is_plain = turns_the_page(name) and not re.search(r"[a-z] (?!page)[a-z]", name)
        if (is_plain or _NEXT.match(name)) and not _VAGUE.match(name):
            return link not in in_rows or not name.isdecimal() or path_of(link) == path_of(url)
        is_alike = path_of(link).startswith(stem) if stem else path_of(link) == path_of(url)
        return is_alike and link not in in_rows and (len(name) < 2 or turns_the_page(name) or bool(_MORE.match(name)))

    return set(filter(may_turn_the_page, page.links))


def frames_of(page: Page) -> set[str]:
    """Return the links that no visitor clicks, such as frames: the list may be behind one."""
    return {
        url for url, hints in page.links.items() if page.labels.get(url, NO_LABEL) == NO_LABEL and not hints & Hint.FEED
    }
