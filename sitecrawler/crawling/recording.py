"""Deciding what a URL's final response changes in the job."""

from sitecrawler.crawling.files import FileSaver
from sitecrawler.crawling.gates import Gates
from sitecrawler.crawling.judging import Judging
from sitecrawler.crawling.parsing import ParsedResponse
from sitecrawler.crawling.results import item_of, result_of
from sitecrawler.crawling.walks import Walks
from sitecrawler.extract.extraction import Extraction
from sitecrawler.frontier.context import ResponseContext
from sitecrawler.frontier.starts import Starts
from sitecrawler.job.records import Lease
from sitecrawler.reporter import Reporter
from sitecrawler.urls.kinds import SEED, Kind
from sitecrawler.urls.responses import GONE_STATUSES
from sitecrawler.urls.scope import Scope, Skip


class Recorder:
    def __init__(
        self,
        extraction: Extraction,
        judging: Judging,
        gates: Gates,
        walks: Walks,
        starts: Starts,
        files: FileSaver,
        reporter: Reporter,
        scope: Scope,
        cuts: bool,
    ) -> None:
        self._extraction = extraction
        self._judging = judging
        self._gates = gates
        self._walks = walks
        self._starts = starts
        self._files = files
        self._reporter = reporter
        self._scope, self._cuts = scope, cuts

    async def record(self, context: ResponseContext, parsed: ParsedResponse) -> bool:
        """Give the context its result and item. Returns False if the job keeps what it has for the URL."""
        leased, lease = context.leased, context.leased.lease
        page, context.is_logged_in = parsed.page, self._scope.guards_against_actions
        if page and page.signs.gate and not self._judging.is_wall(leased, page):
            parsed.page = page = page._replace(signs=page.signs._replace(gate=None))
        alike = (
            self._judging.stands_in(lease.url, page, Skip.MISSING) if self._walks.judges(leased, parsed) and page else 1
        )
        context.ends_here = self._walks.advance(leased, parsed, is_repeat=alike != 1)
        stand_in = Skip.WALL if page and page.signs.gate else Skip.MISSING if alike < 0 and self._cuts else None
        await self._judging.take_note(context, parsed, is_stand_in=stand_in is not None)
        if lease.kind is Kind.SITEMAP or parsed.sitemap:
            return True
        if leased.is_anonymous and parsed.signature(lease.url).log_in:
            context.skip = Skip.ACTION
            return False
        if not self._files.lies_outside(lease):
            self._gates.note(lease, parsed)
        self._files.refuse_page(leased, parsed)
        if self._keeps_previous(lease, parsed):
            return False
        if (
            stand_in
            and parsed.page
            and not (lease.previous and lease.previous.has_content and stand_in is Skip.MISSING)
        ):
            # The spider still gets it, for its links or to log in.
            context.skip, context.page = stand_in, parsed.page
            return True
        context.result, context.page = result_of(leased, parsed, self._extraction), parsed.page
        text = parsed.page.text if parsed.page else await self._files.keep(leased, parsed, context.result)
        context.page_item = item_of(leased, context.result, parsed.page, text, self._extraction)
        if lease.distance == SEED and parsed.redirect == lease.url + "/":
            self._starts.seed_is_folder(parsed.redirect)
        return True

    def _keeps_previous(self, lease: Lease, parsed: ParsedResponse) -> bool:
        """Only new content, a move or a plain "gone" replaces a stored page or file."""
        previous = lease.previous
        if previous is None or parsed.status == 304:
            return previous is not None
        doubtful = (parsed.error and parsed.status not in GONE_STATUSES) or parsed.signature(lease.url).alarming
        if previous.has_content and doubtful and not (parsed.page and parsed.page.digest == previous.digest):
            self._reporter.kept += 1
            return True
        return False
