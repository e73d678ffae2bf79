"""The lines that describe a job: its counts, and one URL's history."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from sitecrawler.content.addresses import address_of
from sitecrawler.invocation import Fix
from sitecrawler.job import notes
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.urls import UrlHistory
from sitecrawler.outputs.plurals import counted
from sitecrawler.urls.scope import GUESSES, SkipReason

_PATTERNS_SHOWN = 5
_ACTIONS_READ = 5_000
_PLURALS = {"redirect": "redirects", "file": "files"}  # the other states are adjectives


def describe_counts(job: JobReader) -> tuple[dict[str, int], list[str]]:
    """Return the number of URLs in each state, and the lines to print. The first line has the totals."""
    counts, skipped = job.counts(), job.skip_counts()
    counts = {**counts, "skipped": sum(skipped.values())}
    counts["pending"] = counts.pop("pending")  # it is printed last
    shown = {name: count for name, count in counts.items() if count or name in ("saved", "failed")}
    lines = [", ".join(counted(count, name, _PLURALS.get(name, name)) for name, count in shown.items())]
    if counts["failed"] and (unreadable := job.audit.unreadable_count()):
        lines.append(f"Of those that failed, {unreadable:,} could not be read: their links were not followed.")
    if skipped:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items())
        lines.append(f"Skipped links, by reason: {reasons} (see skipped.csv)")
    if not skipped.keys().isdisjoint(GUESSES):
        lines.append(
            f"Samples of these kinds of link showed nothing new. To get all of them, add {Fix('traps', 'off')}"
        )
        lines += [f"  {cut.label}: {cut.skipped:,} left out. {cut.evidence}" for cut in job.cuts(_PATTERNS_SHOWN)]
    if SkipReason.ACTION in skipped:
        lines.append("Links that may change the site were left alone, such as:")
        kinds = Counter(address_of(url).numberless() for url in job.skipped_urls(SkipReason.ACTION, _ACTIONS_READ))
        lines += [f"  {kind}" for kind, _ in kinds.most_common(_PATTERNS_SHOWN)]
        lines.append(f"If some of them only read, add {Fix('allow_actions', 'REGEX')} for those.")
    if job.note(notes.REFRESH):
        changes = ", ".join(f"{count:,} {name}" for name, count in job.change_counts().items())
        lines.append(f"Last refresh: {changes} (see changes.csv)")
    return counts, lines


def describe_places(folder: Path, feeds: Iterable[str], *, has_text: bool) -> list[str]:
    """Say where the results are. A job remembers its feeds by their full paths, which are shortened here."""
    here = os.path.join(os.getcwd(), "")
    text = f" (the text is in pages{os.sep})" if has_text else ""
    return [f"Job folder: {folder}{os.sep}{text}", *(f"Feed: {place.removeprefix(here)}" for place in feeds)]


def describe_history(history: UrlHistory) -> list[str]:
    item, cut = history.item or {}, history.cut
    why = f"{history.reason} ({_meanings()[history.reason]})" if history.reason in _meanings() else history.reason
    facts = {
        "why": why,
        "evidence": cut and f"{cut.label}: {cut.evidence} The crawl left out {counted(cut.skipped, 'URL')} like it.",
        "last samples": cut and " ".join(cut.examples),
        "depth": "none: only a sitemap leads here" if history.depth is None else history.depth,
        **{
            name: item.get(name)
            for name in ("status", "title", "text_file", "redirect_to", "duplicate_of", "fetched_at")
        },
    }
    path = [f"  {step}. {url}" for step, url in enumerate(history.path)]
    return [
        f"{history.url}: {history.state}",
        *(f"{k}: {v}" for k, v in facts.items() if v not in (None, "")),
        "links that lead to it:",
        *path,
    ]


def _meanings() -> dict[str | None, str]:
    """Explain each reason for a skip. This is no constant, because a `Fix` is spelled as the user's command is."""
    return {
        SkipReason.OFFSITE: f"it is outside the scope; widen it with {Fix('scope', 'domain')} or any",
        SkipReason.DEPTH: "it is more clicks away than the depth limit",
        SkipReason.FILTERED: "allow, deny or follow leaves it out",
        SkipReason.ACTION: (
            f"the crawl is logged in, and this link may change the site; {Fix('allow_actions', 'REGEX')} follows it"
        ),
        SkipReason.VARIANT: f"samples of links like it showed nothing new; {Fix('traps', 'off')} follows it",
        SkipReason.WALL: "it showed a log-in form, a captcha or a cookie question; the next run asks for it again",
        SkipReason.ROBOTS: "the site's robots.txt forbids it",
        SkipReason.TRAP: f"it looks like part of an endless set of URLs; {Fix('traps', 'off')} follows it",
        SkipReason.MISSING: f"other IDs gave the same page; {Fix('traps', 'off')} keeps it",
        SkipReason.TOO_LONG: "it is longer than URLLENGTH_LIMIT",
    }
