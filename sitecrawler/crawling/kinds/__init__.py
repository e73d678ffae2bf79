"""The kinds of URL, one to a file. Every module in this folder is loaded, so a new file is a new kind."""

from importlib import import_module
from pkgutil import iter_modules

from sitecrawler.crawling.kinds.base import KINDS, UrlKind, kind_of

__all__ = ["KINDS", "UrlKind", "kind_of"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
