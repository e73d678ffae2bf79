"""Reading a list to its end: press and scroll for as long as that gives new rows, and keep what every state showed."""

import asyncio
from html import escape
from typing import Any

from playwright.async_api import Error

from sitecrawler.browser.documents import Actions, Ending, ListOutcome
from sitecrawler.browser.presses import Presses
from sitecrawler.browser.readonly import Press
from sitecrawler.browser.script import moments
from sitecrawler.browser.states import Change, Gain, States
from sitecrawler.urls.lists import PAGING, is_another_page

# What a press must bring to count. The less is known of the control, the more.
_LEAST_GAIN = {Press.PAGER: Gain.ROWS, Press.GUESS: Gain.MORE_ROWS, Press.SCROLL: Gain.ANY, Press.ASKED: Gain.ANY}
_LATE_ROWS_WAIT = 1.5  # seconds, for rows that come by a long timer or over a WebSocket
_MOST_FRUITLESS_PAGERS = 4  # on one page
_MOST_FRUITLESS_PRESSES = 3  # in a row, of a pager that has given new rows
_MOST_SCREENS = 200  # of a virtual list, for each scroll to its end
# A ticker is looked for after so many presses, and after so many in a row whose rows came late.
_TICKER_TESTS, _MOST_LATE_PRESSES = (16, 128), 3


class _EndError(Exception):
    """Nothing more is to be pressed on this page."""


class ListReader:
    """Reads all lists of one page."""

    def __init__(self, presses: Presses) -> None:
        self.outcome = ListOutcome()
        self.is_stuck = False  # the tab is of no more use
        self._presses, self._call, self._deadline = presses, presses.script.call, presses.deadline
        self._document, self._rules = presses.document, presses.document.rules
        self._address = self._document.url
        self._has_begun = self._has_left = self._has_pager = False
        self._first: dict[str, Any] = {}
        self._states: States | None = None
        self._is_merged = False
        self._links: dict[str, str] = {}  # the addresses that presses led to, each with a name
        self._noise: set[str] = set()  # the places that get new content without a press
        self._late = 0  # presses in a row whose rows came only after a wait
        self._scrolls = 0

    async def read(self, actions: Actions, html: str) -> str:
        """Return the page with all its states. `html` is the page as it stands."""
        try:
            await self._deadline.run(self._read(actions))
        except _EndError:
            pass
        except (TimeoutError, Error) as error:
            self.is_stuck = True
            is_of_a_list = self.outcome.presses or self._has_pager or any(map(PAGING.search, self._presses.sent))
            if is_of_a_list or self._presses.press is not Press.SCROLL:
                is_late = isinstance(error, TimeoutError)
                self.outcome.end(Ending.FAILED, "a press timed out" if is_late else "the browser failed")
            else:
                self._presses.traffic.give_up_on_pending()
        if self._states and self._is_merged:
            html = f"<!doctype html>{self._first['head']}{self._states.body.html()}</html>"
        links = "".join(
            f'<a href="{escape(url)}" aria-label="{escape(name)}"></a>' for url, name in self._links.items()
        )
        before, end, after = html.rpartition("</body>")
        return before + links + end + after if end else html + links

    async def _read(self, actions: Actions) -> None:
        """Scroll and press in turn, since each may bring more for the other."""
        is_unasked, is_first = self._rules.presses_unasked, True
        while True:
            offer: dict[str, Any] = await self._call("pagers") if is_unasked else {"has_links": False, "pagers": []}
            self._has_pager, has_grown = any(pager["is_sure"] for pager in offer["pagers"]), False
            if (is_unasked or actions.scroll) and (await self._call("prepareScrolling") or actions.scroll):
                has_grown = await self._scroll(actions.scroll, has_links=offer["has_links"] and not actions.scroll)
            if not (has_grown or is_first):
                return
            is_first, before = False, self.outcome.presses
            if actions.click:
                await self._click(actions.click)
            if is_unasked and (offer["pagers"] or has_grown):
                await self._turn_pages()
            if self.outcome.presses == before:
                return

    # The three ways to get more

    async def _click(self, selector: str) -> None:
        """Press the user's control until it is gone or changes nothing."""
        shown = set()
        for _ in range(self._rules.most_presses):
            if not await self._call("offer", selector):
                return
            shown.add((states := await self._fetch_first()).shown.key)
            change = await self._press(Press.ASKED, 0)
            if change:
                self._keep(change)
            elif self._note_link("›") or states.shown.key in shown:
                return

    async def _turn_pages(self) -> None:
        done, fruitless = set(), 0
        while fruitless < _MOST_FRUITLESS_PAGERS:
            pager = next((each for each in (await self._call("pagers"))["pagers"] if each["id"] not in done), None)
            if pager is None:
                return
            done.add(pager["id"])
            fruitless += not await self._follow(pager)

    async def _follow(self, pager: dict[str, Any] | None) -> bool:
        """Press one pager to its end. Returns whether it gave anything."""
        pages = fruitless = 0
        shown: set[int] = set()  # a pager may stay on its last page, or go round to the first
        while pager and fruitless < _MOST_FRUITLESS_PRESSES:
            # A control that has turned a page is a pager, but a logged-in crawl takes no chances.
            is_sure = pager["is_sure"] or (pages and not self._document.read_only)
            shown.add((await self._fetch_first()).shown.key)
            change = await self._press(Press.PAGER if is_sure else Press.GUESS, pager["control"][0])
            if self._note_link("›" if pager["is_sure"] else pager["control"][1]):
                for control, name in pager["others"]:
                    await self._press(Press.GUESS, control)
                    if not self._note_link(name):
                        break
                return True
            assert self._states is not None
            if change and (pages or self._is_first_to_show(change)):
                self._keep(change)
                pages, fruitless = pages + 1, 0
            elif not pages or self._states.shown.key in shown:
                break
            else:
                fruitless += 1
            offer = await self._call("pagers", {pager["id"]: pager["number"]})
            pager = next((each for each in offer["pagers"] if each["id"] == pager["id"]), None)
        return pages > 0

    async def _scroll(self, most: int, *, has_links: bool) -> bool:
        """Scroll to the end until that gives nothing. Returns whether it gave anything.

        With `has_links` the list has a pager of links, so its further rows are left to their own pages.
        """
        await self._begin()
        start = self._states and self._states.body, self._is_merged, self.outcome.turned
        is_stepwise, screens, gains = False, 0, 0
        while not (most and self._scrolls >= most) and screens < _MOST_SCREENS:
            self._presses.begin(Press.ASKED if most else Press.SCROLL, self._address)
            is_end = await self._call("scroll", is_stepwise)
            change = await self._result(by_scrolling=True, is_patient=is_end and self.outcome.turned > 0 and gains > 0)
            is_rows = change and change.gain(self._noise) is Gain.MORE_ROWS
            if self._presses.link or (has_links and is_rows):  # as when the next article is put below this one
                states = await self._fetch_first()
                states.body, self._is_merged, self.outcome.turned = start[0] or states.first, *start[1:]
                self._note_link("")
                return False
            if change and change.lost > 1 and not is_stepwise:  # a virtual list draws only the rows in view
                await self._call("scrollBack")
                is_stepwise, is_end, change = True, False, await self._look(by_scrolling=True, is_due=True)
            screens = 0 if is_end or change else screens + 1
            self._scrolls += is_end
            if change:
                self._keep(change)
                gains += 1
                if gains == 1 and is_rows and not self._is_first_to_show(change):
                    break
            elif is_end:
                break
        else:
            self.outcome.end(Ending.SCROLLS)
        return gains > 0

    # One press

    async def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._address = await self._call("begin", self._document.url)

    async def _fetch_first(self) -> States:
        """Return the states so far. The first is fetched from the page only when it is needed."""
        if self._states is None:
            await self._begin()
            self._first = await self._call("first", self._document.url)
            self._states = States(self._first.pop("rows"))
        return self._states

    async def _press(self, press: Press, control: int) -> Change | None:
        await self._fetch_first()  # a form would take it away
        await self._presses.click(press, control, self._address)
        return await self._result(by_scrolling=False, is_patient=press is not Press.GUESS)

    async def _result(self, *, by_scrolling: bool, is_patient: bool) -> Change | None:
        """Wait for what a press brings. Returns None if that is nothing new, and ends the list if it cannot go on."""
        presses = self._presses
        change = await self._look(by_scrolling)
        is_late = change is None
        async for _ in moments(_LATE_ROWS_WAIT if is_patient and is_late and not presses.is_over else 0):
            if (change := await self._look(by_scrolling)) or presses.is_over:
                break
        # What the page shows after a failed request is most likely a message about it.
        if presses.failure and not (change and change.gain(self._noise) is Gain.MORE_ROWS):
            self.outcome.end(Ending.FAILED, presses.failure)
            raise _EndError
        is_pager = presses.refused_a_page or (presses.press is not Press.GUESS and not by_scrolling)
        if presses.refused and is_pager and not change:
            self.outcome.end(presses.refused)
        self._late = (self._late + 1) * is_late if change else 0
        if change and (self._late == _MOST_LATE_PRESSES or self.outcome.presses in _TICKER_TESTS):
            return await self._find_tickers(change, by_scrolling)
        return change

    async def _find_tickers(self, change: Change, by_scrolling: bool) -> Change:
        """A ticker would make every press look fruitful. So see which places get new content with no press."""
        assert self._states is not None
        self._states.body = change.body
        await asyncio.sleep(_LATE_ROWS_WAIT if self._late else _LATE_ROWS_WAIT / 2)
        self._deadline.renew()
        if unprompted := await self._look(by_scrolling):
            self._noise.update(unprompted.places)
            change.body = unprompted.body
        return change

    async def _look(self, by_scrolling: bool, *, is_due: bool = False) -> Change | None:
        """Return what the page shows that is new. `is_due` says to look even if it has not changed since."""
        presses = self._presses
        shown, opened, has_changed = await presses.settle()
        before, self._address = self._address, shown
        if not presses.navigated and is_another_page(before, shown):
            presses.link, self._has_left = shown, True
        presses.link = presses.link or (None if by_scrolling else opened)
        if presses.link or not (has_changed or is_due):
            return None
        states = await self._fetch_first()
        if (state := await self._call("state", self._first["base"])) is None:
            return await self._look(by_scrolling, is_due=is_due)
        change = states.add(state["rows"], by_scrolling=by_scrolling)
        if state["has_gate"] and not self._first["has_gate"] and change.gain(self._noise) < Gain.MORE_ROWS:
            presses.failure = "the site shows a log-in form or a captcha"
        return change if change.gain(self._noise) >= _LEAST_GAIN[presses.press] else None

    def _note_link(self, name: str) -> bool:
        """Return whether the press only led to an address, and keep that as a link."""
        if link := self._presses.link:
            self._links.setdefault(link, name)
            self.outcome.turned += name == "›" or name.isdecimal()
            if self._has_left:
                raise _EndError
        return bool(link)

    def _is_first_to_show(self, change: Change) -> bool:
        """A list that many pages have beside their content is read on one of them."""
        return self._rules.is_first_with(hash((change.digest, *self._presses.sent)))

    def _keep(self, change: Change) -> None:
        assert self._states is not None
        self._states.body, self._is_merged = change.body, True
        self.outcome.presses += 1
        self.outcome.turned += change.gain(self._noise) >= (Gain.MORE_ROWS if change.by_scrolling else Gain.ROWS)
        self._rules.on_progress(self.outcome.presses)
        if self.outcome.presses >= self._rules.most_presses or change.body.length > self._rules.largest:
            self.outcome.end(Ending.PRESSES if change.body.length <= self._rules.largest else Ending.SIZE)
            raise _EndError
