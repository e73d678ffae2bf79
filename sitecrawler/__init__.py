"""A whole-site crawler that survives any stop. docs/python.md describes `crawl` and `open_job`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sitecrawler.api import Job, crawl, open_job
    from sitecrawler.errors import UserError

__version__ = "0.3.0"
__all__ = ["Job", "UserError", "crawl", "open_job"]

# Every command and reader process imports this package, so these load only when they are asked for.
if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("sitecrawler.errors" if name == "UserError" else "sitecrawler.api"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
