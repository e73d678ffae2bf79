"""All that one run was asked to do, read and checked once."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from scrapy.settings import BaseSettings

from sitecrawler.config.arguments import is_remembered
from sitecrawler.config.options import Options, parse_options
from sitecrawler.config.remembering import SavedConfig, check_same_job, merge_settings, settle_depth
from sitecrawler.config.seeds import Seed, parse_seed
from sitecrawler.config.userfiles import read_seeds
from sitecrawler.errors import ArgumentError, suggest
from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.selectors import check_css
from sitecrawler.invocation import FIELD_PREFIX, Fix


@dataclass
class Given:
    """What the command line and the spider's class say, before it is merged with what the job remembers."""

    spider: str
    arguments: Mapping[str, str]
    defaults: Container[str] = ()  # the arguments that are only the class's defaults, and give way to the job's
    start_urls: Iterable[str] = ()
    domains: Iterable[str] = ()
    needs_seed: bool = True
    patience: float = 600  # seconds to wait for a host that is down

    def __post_init__(self) -> None:
        self.seed = parse_seed(self.arguments["seed"]) if self.arguments.get("seed") else None
        self.listed = read_seeds(self.arguments["seeds"]) if self.arguments.get("seeds") else []
        if not self.seeds:
            self.listed = [parse_seed(url, "start_urls") for url in self.start_urls]

    @property
    def seeds(self) -> list[Seed]:
        return [self.seed, *self.listed] if self.seed else self.listed


@dataclass(frozen=True)
class CrawlConfig:
    spider: str
    arguments: Mapping[str, str]  # those that were given, and those that the job remembers
    seeds: list[Seed]
    options: Options
    extraction: Extraction
    domains: tuple[str, ...]
    patience: float
    resumed: bool


def read_config(
    given: Given, saved: SavedConfig, settings: BaseSettings, folder: Path, *, resumed: bool
) -> CrawlConfig:
    """Join what is given with what the job remembers. This updates `saved` and `settings`, but nothing on disk."""
    seed = given.seed or (parse_seed(saved.seed) if saved.seed else None)
    listed = given.listed or [parse_seed(text) for text in saved.seeds]
    seeds = [seed, *listed] if seed else listed
    if given.needs_seed and not seeds:
        raise ArgumentError(
            f"There is no job in {folder} to resume, and no seed." if settings.get("JOBDIR") else "No seed was given.",
            fix=f"Say where to start: {Fix('seed', 'https://example.com')}",
        )
    check_same_job(saved, folder, spider=given.spider, seed=given.seed)
    to_remember = {
        name: value
        for name, value in given.arguments.items()
        if is_remembered(name) and not (name in given.defaults and name in saved.arguments)
    }
    settle_depth(to_remember, settings, is_default="depth" in given.defaults)
    merge_settings(saved, settings, folder)
    saved.update_arguments(to_remember)
    saved.spider, saved.seeds = given.spider, [each.text for each in listed]
    saved.seed = saved.seed or (seed.text if seed else None)
    arguments, extraction = {**given.arguments, **to_remember, **saved.arguments}, saved.extraction()
    walks_only = bool(seeds) and all(each.walk for each in seeds)
    options = parse_options(arguments, depth_limit=settings.getint("DEPTH_LIMIT"), walks_only=walks_only)
    _check_selectors(options, extraction)
    return CrawlConfig(
        given.spider, arguments, seeds, options, extraction, tuple(given.domains), given.patience, resumed
    )


def _check_selectors(options: Options, extraction: Extraction) -> None:
    for name, selector in (("wait_for", options.wait_for), ("click", options.click)):
        if selector:
            check_css(name, selector)
    for name in options.download:
        names = [each.replace(" ", "_") for each in (*extraction.fields, *extraction.details)]
        if name not in names and not extraction.lacks_selectors:
            add_it = f"Add it: {Fix(FIELD_PREFIX + name, 'img::attr(src)')}"
            fix = suggest(name, names) if names else add_it
            raise ArgumentError(f"download names {name}, which is no field.", fix=fix)
