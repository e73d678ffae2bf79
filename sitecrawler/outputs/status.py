"""A job's counts and one URL's history, in words."""

from sitecrawler.job.reader import JobReader, UrlHistory
from sitecrawler.policy.scope import Skip

_CUTS_SHOWN = 5
_SKIPS: dict[str | None, str] = {
    Skip.OFFSITE: "it is outside the scope; widen it with -a scope=domain or any",
    Skip.DEPTH: "it is more clicks away than the depth limit",
    Skip.FILTERED: "allow, deny or follow leaves it out",
    Skip.ACTION: "it may change the site or log the crawl out; -a actions=follow follows it",
    Skip.VARIANT: "it is another view of a page that the job has; -a traps=off follows it",
    Skip.WALL: "it showed a log-in form or a captcha; the next run asks for it again",
    Skip.ROBOTS: "the site's robots.txt forbids it",
    Skip.TRAP: "it looks like part of an endless set of URLs; -a traps=off follows it",
    Skip.TOO_LONG: "it is longer than URLLENGTH_LIMIT",
}


def describe_counts(job: JobReader) -> tuple[dict[str, int], list[str]]:
    counts, skipped = job.counts(), job.skip_counts()
    counts = {**counts, "skipped": sum(skipped.values())}
    counts["pending"] = counts.pop("pending")
    lines = [", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name in ("saved", "failed"))]
    if counts["failed"] and (unreadable := job.audit.unreadable_count()):
        lines.append(f"Of those that failed, {unreadable:,} could not be read: their links were not followed.")
    if skipped:
        lines.append(
            "Skipped: " + ", ".join(f"{count:,} {reason}" for reason, count in skipped.items()) + " (see skipped.csv)"
        )
    if Skip.TRAP in skipped or Skip.VARIANT in skipped:
        lines.append("Links that gave nothing new were cut. To follow them, add -a traps=off")
        lines += [
            f"  {cut.label}: {cut.skipped:,} skipped after {cut.samples:,} samples" for cut in job.cuts(_CUTS_SHOWN)
        ]
    if Skip.ACTION in skipped:
        lines.append("Links that may change the site were not followed. To follow them, add -a actions=follow")
    if job.note("refresh"):
        changes = ", ".join(f"{count:,} {name}" for name, count in job.change_counts().items())
        lines.append(f"Last refresh: {changes} (see changes.csv)")
    return counts, lines


def describe_history(history: UrlHistory) -> list[str]:
    item, cut = history.item or {}, history.cut
    why = f"{history.reason} ({_SKIPS[history.reason]})" if history.reason in _SKIPS else history.reason
    facts = {
        "why": why,
        "evidence": cut and f"{cut.label}: {cut.evidence} The rule has cut {cut.skipped:,} URLs.",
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
        "path:",
        *path,
    ]
