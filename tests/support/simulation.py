"""A crawl's judgement without the crawl: pages come from a function, and nothing is stored."""

import heapq
import itertools
from collections import deque

from sitecrawler.content.changes import compare
from sitecrawler.content.judge import Judge
from sitecrawler.content.memory import SiteMemory
from sitecrawler.content.sampling import priority_of, rule_of, sample_of
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, pack, read_page
from sitecrawler.urls.hints import Hint
from sitecrawler.urls.parts import digest, repeats_itself, target_of

ORIGIN = "http://site.test"


def read(html, target="/", noise=()):
    return read_page(Source(ORIGIN + target, html.encode(), "utf-8", "text/html"), Extraction(), noise)


def stored(html, target="/"):
    return Source(ORIGIN + target, pack(html.encode()), "utf-8", "text/html")


class Simulation:
    """`serve` gives a target's HTML. Afterwards `requested` has the targets in order, and `cut` those left out."""

    def __init__(self, serve, lessons=None, most=3000, in_flight=8, seed="/", is_logged_in=False):
        self.requested, self.cut, self.found, self._serve = [], {}, {}, serve
        self.redeemed, self.is_logged_in = set(), is_logged_in
        self.judge, self._queue, self._order = Judge(lessons or SiteMemory()), [], itertools.count()
        self._add(ORIGIN + seed, 0, 0, None)
        sent, done, kinds = deque(), set(), self.judge.kinds
        while (self._queue or sent or kinds.try_again()) and len(self.requested) < most:
            self._wake()
            if self._queue and len(sent) < in_flight:
                url = heapq.heappop(self._queue)[-1]
                if url not in done and target_of(url) not in self.cut:
                    hints, style, referrer = self.found[url]
                    sample = sample_of(url, hints, style, referrer, digest(url)) if hints & Hint.SAMPLED else None
                    if sample and kinds.refusal(sample):
                        self.cut[target_of(url)] = sample.kind
                    else:
                        sent.append((url, hints, referrer, sample))
                        done.add(url)
            elif sent:
                self._fetch(*sent.popleft())
                self._wake()

    def _get(self, url):
        self.requested.append(target := target_of(url))
        return self._serve(target)

    def _fetch(self, url, hints, referrer, sample):
        judge, html, target = self.judge, self._get(url), target_of(url)
        if sample and judge.wants_second_look(url):
            differences = compare(stored(html, target), stored(html := self._get(url), target), ())
            judge.noise.learn(url, differences)
        page = read(html, target, judge.noise.blocks(url))
        verdict = judge.page(url, hints, referrer, sample, page)
        for link, its_hints in page.links.items():
            if link.startswith(ORIGIN) and not repeats_itself(link):
                self._add(link, *verdict.link(link, its_hints, is_logged_in=self.is_logged_in), url)

    def _wake(self):
        woken, redeemed = self.judge.kinds.take_changes()
        self.redeemed.update(redeemed)
        for rule, most in woken.items():
            for target in sorted((each for each, kind in self.cut.items() if rule_of(kind) == rule), key=digest)[:most]:
                self._enqueue(ORIGIN + target)

    def _add(self, url, hints, style, referrer):
        earlier = self.found.get(url)
        if earlier is None or earlier[0] & hints != earlier[0]:
            self.found[url] = (earlier[0] & hints, style, earlier[2]) if earlier else (hints, style, referrer)
            self._enqueue(url)

    def _enqueue(self, url):
        self.cut.pop(target_of(url), None)
        heapq.heappush(self._queue, (-priority_of(url, self.found[url][0]), next(self._order), url))
