"""A crawl's judgement without the crawl: pages come from a function, and nothing is stored."""

import heapq
from collections import deque

from sitecrawler.content.judge import Judge
from sitecrawler.content.lessons import Lessons
from sitecrawler.content.variants import Cut
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.page import Source, read_page
from sitecrawler.policy.urls import target_of

ORIGIN = "http://site.test"
IN_FLIGHT = 8


def read(html, target="/"):
    return read_page(Source(ORIGIN + target, html.encode(), "utf-8", "text/html"), Extraction())


class Simulation:
    """`serve` gives a target's HTML. Afterwards `requested` has the targets in order, and `cut` those skipped."""

    def __init__(self, serve, lessons=None, most=2000):
        self.requested, self.cut, self._serve = [], {}, serve
        self._judge, self._queue, self._found = Judge(lessons or Lessons()), [], {}
        self._add(ORIGIN + "/", 0, None)
        sent, done = deque(), set()
        while (self._queue or sent) and len(self.requested) < most:
            if self._queue and len(sent) < IN_FLIGHT:
                url = heapq.heappop(self._queue)[-1]
                if url not in done and target_of(url) not in self.cut:
                    verdict = self._judge.variants.admit(url, *self._found[url])
                    if isinstance(verdict, Cut):
                        self.cut[target_of(url)] = verdict
                    else:
                        sent.append(verdict)
                        done.add(url)
            else:
                self._fetch(sent.popleft())

    def _read(self, url):
        self.requested.append(target := target_of(url))
        return read(self._serve(target), target)

    def _fetch(self, sample):
        judge, url, page = self._judge, sample.url, self._read(sample.url)
        if judge.wants_second_look(url):
            judge.model.learn_noise(url, page.marks, (page := self._read(url)).marks)
        inherited = judge.page(sample, page.marks, page.signs).hints
        for link, hints in page.links.items():
            self._add(link, hints | inherited, url)
        for rule in judge.variants.take_reopened():
            for target in [target for target, cut in self.cut.items() if cut.rule == rule]:
                self._enqueue(ORIGIN + target)

    def _add(self, url, hints, referrer):
        earlier = self._found.get(url)
        if earlier is None or earlier[0] & hints != earlier[0]:
            self._found[url] = (earlier[0] & hints, earlier[1]) if earlier else (hints, referrer)
            self._enqueue(url)

    def _enqueue(self, url):
        self.cut.pop(target_of(url), None)
        heapq.heappush(self._queue, (-self._judge.variants.priority(url, *self._found[url]), len(self._found), url))
