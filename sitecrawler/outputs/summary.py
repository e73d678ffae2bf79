"""What a run tells the user when it ends, and its exit status."""

import os
import re
from itertools import islice, starmap

from sitecrawler.config.seeds import hide_password
from sitecrawler.errors import INTERRUPTED, UserError
from sitecrawler.invocation import Fix, Form, command_line, invocation
from sitecrawler.job.reader import JobReader
from sitecrawler.job.reading.urls import UrlHistory
from sitecrawler.outputs.fields import describe_fields
from sitecrawler.outputs.plurals import counted
from sitecrawler.outputs.status import describe_counts, describe_places
from sitecrawler.run import Run
from sitecrawler.urls.lists import place_in_list
from sitecrawler.urls.responses import ErrorCode
from sitecrawler.urls.scope import SkipReason

_MOST_PROBLEMS = 5
_SKIPPED_READ = 5_000


def conclude(run: Run) -> int:
    """Print the summary and return the exit status."""
    terminal, problems = run.reporter.terminal, run.reporter.problems
    terminal.clear()
    if not run.reporter.job_is_broken and not terminal.abandoned:
        try:
            _summarise(run)
        except UserError as error:
            problems.append(error)
    elif terminal.abandoned:
        terminal.say(f"The job is safe. The next run writes its lists and feeds.\n{_how_to_resume(run)}")
    for problem in problems[:_MOST_PROBLEMS]:
        terminal.error(problem)
    if len(problems) > _MOST_PROBLEMS:
        terminal.say(f"... and {len(problems) - _MOST_PROBLEMS} more like these.")
    return INTERRUPTED if run.reporter.interrupted else 1 if problems else 0


def _summarise(run: Run) -> None:
    job, reporter = JobReader(run.job), run.reporter
    counts, lines = describe_counts(job)
    unfinished = counts["pending"] or reporter.interrupted or reporter.problems
    got_nothing = not (counts["saved"] or counts["file"] or unfinished)
    if got_nothing and (problem := _why_nothing(job.seed_histories())):
        reporter.problems.append(problem)
        return
    lines[0] = f"{'Stopped' if unfinished else 'Finished'}: {lines[0]}"
    if job.last_run(refresh=True) == job.last_run() > 0:
        from sitecrawler.outputs.changes import describe_changes  # only a refresh needs it

        lines += describe_changes(job)
    if reporter.kept:
        lines.append(f"{counted(reporter.kept, 'page')} could not be fetched again, so the stored version stays.")
    if run.config.options.allow and run.config.options.follow and not unfinished:
        lines += _what_allow_cut_off(job, run.config.options.allow)
    lines += [*describe_fields(job), *reporter.notes]
    lines += describe_places(job.folder, reporter.feeds, has_text=bool(run.config.extraction.extension))
    limit = run.config.options.limit
    if unfinished and limit and counts["saved"] >= limit and not (reporter.interrupted or reporter.problems):
        lines.append(f"The limit of {counted(limit, 'page')} is reached. {_how_to_lift_limit(run)}")
    else:
        lines += [_how_to_resume(run)] if unfinished else _what_to_try(run)
    reporter.terminal.say("\n".join(lines))


def _what_allow_cut_off(job: JobReader, allow: re.Pattern[str]) -> list[str]:
    """`allow` is easily taken to pick the pages to keep, but it also picks the pages whose links are read."""
    left_out = [url for url in job.skipped_urls(SkipReason.FILTERED, _SKIPPED_READ) if not allow.search(url)]
    lists = {place_in_list(seed.url)[0] for seed in job.seed_histories()} if left_out else set()
    if page := next((url for url in left_out if (place := place_in_list(url))[0] in lists and place[1] > 1), None):
        problem = f"allow left out the seed's other pages, such as {page}"
    elif left_out and not any(each.depth != 0 and each.outcome for each in islice(job.urls(), _SKIPPED_READ)):
        problem = f"allow left out every link of the seed, such as {left_out[0]}"
    else:
        return []
    example = Fix("allow", f"{allow.pattern}|LIST")
    return [problem, f"The lists that lead to your pages must match it too, as in {example}"]


def _how_to_resume(run: Run) -> str:
    if _is_run_from_python():
        return f"To resume, run the crawl again with its job in {run.job.folder}"
    return f"Resume: {command_line(*_crawl_again(run))}"


def _how_to_lift_limit(run: Run) -> str:
    if _is_run_from_python():
        return f"To go on, give a larger one or {Fix('limit', '')}"
    return f"To go on: {command_line(*_crawl_again(run), Fix('limit', ''))}"


def _what_to_try(run: Run) -> list[str]:
    if _is_run_from_python():
        return []
    folder, database = run.job.folder, _database(run)
    return [
        f"Search it: {command_line('search', folder, 'WORDS', *database)}",
        f"See a report: {command_line('report', folder, *database)}",
        f"Later, see what changed: {command_line(*_crawl_again(run), Fix('refresh', True))}",
    ]


def _is_run_from_python() -> bool:
    return invocation.form is Form.PYTHON or not invocation.crawl_words


def _crawl_again(run: Run) -> list[object]:
    """Return a command that runs this job again. It repeats what a job does not store, with `...` for secrets."""
    given, kinds = run.config.arguments, run.access.kinds()
    arguments = {name: hide_password(given[name]) for name in ("login", "user", "cookies") if given.get(name)}
    if "login" in kinds:
        arguments["seed"] = "..."
    elif invocation.url_names_job:
        arguments = {"seed": run.config.seeds[0].text} | arguments
    if "proxy" in kinds:
        arguments["proxy"] = "..."
    return [
        *invocation.crawl_words,
        *([] if invocation.url_names_job else [Fix("JOBDIR", run.job.folder)]),
        *starmap(Fix, arguments.items()),
        *_database(run),
    ]


def _database(run: Run) -> list[Fix]:
    return [Fix("JOB_DATABASE", "...")] if run.job.db.shared and not os.environ.get("JOB_DATABASE") else []


def _why_nothing(histories: list[UrlHistory]) -> UserError | None:
    for history in histories:
        if history.reason == SkipReason.ROBOTS:
            return UserError(
                f"The site's robots.txt forbids crawling {history.url}.",
                fix=f"If the site is yours or its owner agrees, add {Fix('ROBOTSTXT_OBEY', 'False')}",
            )
        if history.reason == SkipReason.OFFSITE:
            return UserError(
                f"The seed {history.path[0]} redirects to {history.url}, which is outside the scope.",
                fix=f"To crawl that, start a new job with {Fix('seed', history.url)}",
            )
        if history.reason:
            by_cause, status = _advice(), (history.item or {}).get("status")
            advice = by_cause.get(history.error_code) or by_cause.get(status, "Try again later.")
            return UserError(f"Could not fetch the seed {history.url}: {history.reason}.", fix=advice)
    return UserError("The seeds led to no page.", fix="Check the address, and the scope.") if histories else None


def _advice() -> dict[object, str]:
    """Return what to try when a seed fails, by the error's code or the HTTP status."""
    return {
        ErrorCode.CERTIFICATE: f"If you trust this site anyway, add {Fix('DOWNLOAD_VERIFY_CERTIFICATES', 'False')}",
        ErrorCode.CONNECTION: "Check the address, its port and its scheme, and that the site is up.",
        ErrorCode.NAME: "Check the spelling, and your network.",
        ErrorCode.TIMEOUT: f"Check the address and your network. For a slow site, add {Fix('DOWNLOAD_TIMEOUT', '120')}",
        ErrorCode.PROXY: "Check the proxy's address and password.",
        ErrorCode.HTTP_VERSION: "The site wants HTTP/2 or another protocol, and this crawler speaks only HTTP/1.1.",
        ErrorCode.ROBOTS: (
            f"Try again later. If you may crawl the site without its rules, add {Fix('ROBOTSTXT_OBEY', 'False')}"
        ),
        401: f"Give a log-in as https://user:password@host/, or cookies with {Fix('cookies', 'cookies.txt')}",
        403: (
            "The site refuses this crawler. If you may crawl it,"
            f" try {Fix('cookies', 'cookies.txt')} or {Fix('USER_AGENT', '...')}"
        ),
        404: "Check the address.",
        407: f"Give the proxy's log-in: {Fix('proxy', 'http://user:password@host:port')}",
    }
