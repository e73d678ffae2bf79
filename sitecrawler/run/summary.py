"""What a run tells the user when it ends, and its exit status."""

import os

from sitecrawler.errors import INTERRUPTED, UserError
from sitecrawler.job import status
from sitecrawler.job.items import survey_items
from sitecrawler.job.job import Job
from sitecrawler.job.status import Story
from sitecrawler.policy.scope import Skip
from sitecrawler.run.run import Run
from sitecrawler.terminal import command_line

_MOST_PROBLEMS = 5
_SKIPS: dict[str | None, str] = {
    Skip.OFFSITE: "it is outside the scope; widen it with -a scope=domain or any",
    Skip.DEPTH: "it is more clicks away than DEPTH_LIMIT",
    Skip.FILTERED: "allow, deny or follow leaves it out, or it would log the crawl out",
    Skip.ROBOTS: "the site's robots.txt forbids it",
    Skip.TRAP: "it looks like part of an endless set of URLs; -a traps=off follows it",
    Skip.TOO_LONG: "it is longer than URLLENGTH_LIMIT",
}
_ADVICE = {
    "bad certificate": "If you trust this site anyway, add -s DOWNLOAD_VERIFY_CERTIFICATES=False",
    "cannot connect": "Check the address, its port and its scheme, and that the site is up.",
    "host name not found": "Check the spelling, and your network.",
    "timed out": "Check the address and your network. For a slow site, add -s DOWNLOAD_TIMEOUT=120",
    "proxy failed": "Check the proxy's address and password.",
    "robots.txt": "Try again later. If you may crawl the site without its rules, add -s ROBOTSTXT_OBEY=False",
    "HTTP 401": "Give a log-in as https://user:password@host/, or cookies with -a cookies=cookies.txt",
    "HTTP 403": "The site refuses this crawler. If you may crawl it, try -a cookies=cookies.txt or -s USER_AGENT=...",
    "HTTP 404": "Check the address.",
    "HTTP 407": "Give the proxy's log-in: -a proxy=http://user:password@host:port",
}


def conclude(run: Run) -> int:
    """Print the summary and return the exit status."""
    terminal, problems = run.terminal, run.problems
    terminal.clear()
    if not run.broken and not terminal.abandoned:
        try:
            _summarise(run)
        except UserError as error:
            problems.append(error)
    elif terminal.abandoned:
        terminal.say("The job is safe. The next run writes its lists and feeds.")
        terminal.say(f"Resume: {_resume_command(run)}")
    for problem in problems[:_MOST_PROBLEMS]:
        terminal.say(f"Error: {problem}")
    if len(problems) > _MOST_PROBLEMS:
        terminal.say(f"... and {len(problems) - _MOST_PROBLEMS} more like these.")
    return INTERRUPTED if run.interrupted else 1 if problems else 0


def describe_counts(job: Job) -> tuple[dict[str, int], list[str]]:
    counts, skipped = status.count_results(job.db), status.count_skipped(job.db)
    counts = {**counts, "skipped": sum(skipped.values())}
    counts["pending"] = counts.pop("pending")
    lines = [", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name in ("saved", "failed"))]
    if skipped:
        lines.append(
            "Skipped: " + ", ".join(f"{count:,} {reason}" for reason, count in skipped.items()) + " (see skipped.csv)"
        )
    if Skip.TRAP in skipped:
        lines.append("Links that look endless were cut as traps. To follow them, add -a traps=off")
    if job.db.recall("refresh"):
        changes = ", ".join(f"{count:,} {name}" for name, count in status.count_changes(job.db).items())
        lines.append(f"Last refresh: {changes} (see changes.csv)")
    return counts, lines


def describe_story(story: Story) -> list[str]:
    item = story.item or {}
    why = f"{story.reason} ({_SKIPS[story.reason]})" if story.reason in _SKIPS else story.reason
    facts = {
        "why": why,
        "depth": "none: only a sitemap leads here" if story.depth is None else story.depth,
        **{
            name: item.get(name)
            for name in ("status", "title", "text_file", "redirect_to", "duplicate_of", "fetched_at")
        },
    }
    path = [f"  {step}. {url}" for step, url in enumerate(story.path)]
    return [
        f"{story.url}: {story.state}",
        *(f"{k}: {v}" for k, v in facts.items() if v not in (None, "")),
        "path:",
        *path,
    ]


def unmatched_fields(job: Job, fields: list[str]) -> list[str]:
    matched = survey_items(job.db, fields).matched if fields else set()
    return [f"field.{name} matched no page. Check its selector." for name in fields if name not in matched]


def _summarise(run: Run) -> None:
    job = run.job
    counts, lines = describe_counts(job)
    got_nothing = not (counts["saved"] or counts["file"] or counts["pending"] or run.problems or run.interrupted)
    if got_nothing and (problem := _why_nothing(status.seed_stories(job.db))):
        run.problems.append(problem)
        return
    unfinished = counts["pending"] or run.interrupted or run.problems
    lines[0] = f"{'Stopped' if unfinished else 'Finished'}: {lines[0]}"
    if run.kept:
        lines.append(f"{run.kept:,} pages could not be fetched again, and keep their stored version.")
    lines += [*unmatched_fields(job, list(run.extraction.fields)), *run.notes]
    lines.append(f"Lists{' and text' if run.extraction.extension else ''}: {job.folder}{os.sep}")
    lines += [f"Feed: {place}" for place in run.written]
    lines.append(f"{'Resume' if unfinished else 'Run again'}: {_resume_command(run)}")
    run.terminal.say("\n".join(lines))


def _resume_command(run: Run) -> str:
    secrets = {"proxy": ["-a", "proxy=..."], "cookies": ["-a", "cookies=..."], "login": ["-a", "seed=..."]}
    again = [word for kind in run.access.kinds() for word in secrets.get(kind, ())]
    again += ["-s", "JOB_DATABASE=..."] if run.job.db.shared else []
    return command_line("crawl", run.spider_name, "-s", f"JOBDIR={run.job.folder}", *again)


def _why_nothing(stories: list[Story]) -> UserError | None:
    for story in stories:
        if story.reason == Skip.ROBOTS:
            return UserError(
                f"The site's robots.txt forbids crawling {story.url}.",
                fix="If the site is yours or its owner agrees, add -s ROBOTSTXT_OBEY=False",
            )
        if story.reason == Skip.OFFSITE:
            return UserError(
                f"The seed {story.path[0]} redirects to {story.url}, which is outside the scope.",
                fix=f"To crawl that, start a new job with -a seed={story.url}",
            )
        if story.reason:
            advice = next((fix for start, fix in _ADVICE.items() if story.reason.startswith(start)), "Try again later.")
            return UserError(f"Could not fetch the seed {story.url}: {story.reason}.", fix=advice)
    return UserError("The seeds led to no page.", fix="Check the address, and the scope.") if stories else None
