"""When a page is worth a browser."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from sitecrawler.policy.recent import Recent
from sitecrawler.policy.urls import digest, site_of, target_of

SAMPLES_PER_PATTERN = 2
RECHECK_EVERY = 200  # pages of a pattern

_FIRST_RECHECK = 40
# After this many samples of one site have gained nothing, a new pattern is sampled only if its pages
# have scripts or empty containers that no sample had.
_FRUITLESS_SAMPLES = 6
_FRUITLESS_TEMPLATES = 8
_STATIC_AGAIN_AFTER = 20
_NEW_WORDS = 5
_LONG_TEXT = 50_000
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,2}|\w+")
_HAS_DIGIT = re.compile(r"[^/]*\d[^/]*")


class Plan(Enum):
    STATIC = auto()
    SAMPLE = auto()  # render if there is a browser, to learn whether the pattern needs one
    RENDER = auto()


@dataclass(frozen=True, slots=True)
class Scripts:
    """What a page's HTML says about its scripts."""

    template: int  # a hash of its scripts and of the empty containers that they might fill
    shell: bool  # it shows nothing, or a placeholder, without them


@dataclass(slots=True)
class Verdict:
    """What is known of one URL pattern. It is kept in the job."""

    needs_browser: bool = False
    fruitless: int = 0  # renderings in a row that showed no more than the HTML
    pages: int = 0
    sampling: int = 0


def pattern_of(url: str) -> int:
    path, _, query = target_of(url).partition("#")[0].partition("?")
    folder = _HAS_DIGIT.sub("*", path.rstrip("/").rpartition("/")[0]) if path != "/" else "home"
    names = sorted({pair.partition("=")[0] for pair in query.split("&")})
    return digest(f"{site_of(url)} {folder.split('/')[:3]} {folder.count('/')} {names}")


def shows_more(static_text: str, rendered_text: str) -> bool:
    return len(set(_WORD.findall(rendered_text)) - set(_WORD.findall(static_text))) >= _NEW_WORDS


class Sampler:
    def __init__(self, verdicts: dict[int, Verdict]) -> None:
        self._verdicts: Recent[int, Verdict] = Recent(max(10_000, len(verdicts)))
        for pattern, verdict in verdicts.items():
            self._verdicts[pattern] = verdict
        self._templates: Recent[str, list[int]] = Recent(2_000)  # per site, of each sample since the last gain

    def verdict(self, pattern: int) -> Verdict:
        verdict = self._verdicts.get(pattern)
        if verdict is None:
            verdict = self._verdicts[pattern] = Verdict()
        return verdict

    def plan(self, url: str, scripts: Scripts | None, text_length: int = 0) -> Plan:
        if scripts is None:
            return Plan.STATIC
        if scripts.shell or "#" in url:
            return Plan.RENDER
        verdict = self.verdict(pattern_of(url))
        verdict.pages += 1
        if verdict.needs_browser:
            return Plan.RENDER
        sampled = self._templates.get(site_of(url)) or []
        if not sampled and verdict.fruitless >= SAMPLES_PER_PATTERN:  # settled by an earlier run
            sampled = self._templates[site_of(url)] = [scripts.template]
        if text_length > _LONG_TEXT and len(sampled) >= _FRUITLESS_SAMPLES:
            verdict.pages -= 1  # it would be slow to render, so a shorter page takes its turn
            return Plan.STATIC
        unfamiliar = scripts.template not in sampled and len(sampled) < _FRUITLESS_TEMPLATES + verdict.pages // 100
        unsettled = verdict.fruitless + verdict.sampling < SAMPLES_PER_PATTERN and len(sampled) < _FRUITLESS_SAMPLES
        if unfamiliar or unsettled or verdict.pages == _FIRST_RECHECK or verdict.pages % RECHECK_EVERY == 0:
            verdict.sampling += 1
            self._templates[site_of(url)] = [*sampled[-50:], scripts.template]
            return Plan.SAMPLE
        return Plan.STATIC

    def learn(self, url: str, plan: Plan, gained: bool | None) -> Verdict:
        """Take in a rendering of a page that was no shell. `gained` is None after an error."""
        verdict = self.verdict(pattern_of(url))
        if plan is Plan.SAMPLE:
            verdict.sampling = max(verdict.sampling - 1, 0)
            if gained is not False:
                self._templates[site_of(url)] = (self._templates.get(site_of(url)) or [])[:-1]
        if gained:
            verdict.needs_browser, verdict.fruitless = True, 0
        elif gained is not None:
            verdict.fruitless += 1
            verdict.needs_browser &= verdict.fruitless < _STATIC_AGAIN_AFTER
        return verdict
