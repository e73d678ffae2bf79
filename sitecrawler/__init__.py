"""A whole-site crawler that survives any stop. docs/python.md describes `crawl` and `open_job`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sitecrawler.api.crawling import crawl
    from sitecrawler.api.jobs import Job, open_job
    from sitecrawler.errors import UserError

__version__ = "0.3.0"
__all__ = ["Job", "UserError", "crawl", "open_job"]

# Every command and reader process imports this package, so these load only when they are asked for.
_MODULES = {"crawl": "api.crawling", "open_job": "api.jobs", "Job": "api.jobs", "UserError": "errors"}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
