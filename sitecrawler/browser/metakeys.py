"""scrapy-playwright's keys of `Request.meta`. Importing this does not load Playwright."""

from collections.abc import Mapping
from typing import Any

from sitecrawler.errors import UserError, suggest
from sitecrawler.invocation import Fix

_HONOURED = (
    "playwright",
    "playwright_context",
    "playwright_context_kwargs",
    "playwright_page_event_handlers",
    "playwright_page_goto_kwargs",
    "playwright_page_init_callback",
    "playwright_page_methods",
)
_USE_METHODS = "Do that work in playwright_page_methods, and read each PageMethod's result in the callback."
_REFUSED = {"playwright_include_page": _USE_METHODS, "playwright_page": _USE_METHODS}
_GOTO_OPTIONS = ("referer", "timeout", "url", "wait_until")


def page_methods(meta: Mapping[str, Any]) -> list[Any]:
    methods = meta.get("playwright_page_methods") or ()
    return list(methods.values() if isinstance(methods, Mapping) else methods)


def check_playwright_meta(meta: Mapping[str, Any]) -> None:
    """Raise `UserError` if a request's meta asks scrapy-playwright for something that cannot be done here."""
    keys = [key for key in meta if isinstance(key, str) and key.startswith("playwright_") and meta[key]]
    for key in keys:
        if key not in _HONOURED:
            raise UserError(f"The meta key {key} is not supported.", fix=_REFUSED.get(key) or suggest(key, _HONOURED))
    if not keys:
        return
    options = meta.get("playwright_context_kwargs") or {}
    for option, fix in _refused_options().items():
        if options.get(option):
            raise UserError(f"{option} in playwright_context_kwargs is not supported.", fix=fix)
    if options.get("java_script_enabled") is False:
        raise UserError(
            "java_script_enabled in playwright_context_kwargs is not supported.", fix=f"Use {Fix('render', 'never')}."
        )
    for option in meta.get("playwright_page_goto_kwargs") or ():
        if option not in _GOTO_OPTIONS:
            raise UserError(f"{option} in playwright_page_goto_kwargs is unknown.", fix=suggest(option, _GOTO_OPTIONS))
    for method in page_methods(meta):
        if not all(hasattr(method, name) for name in ("method", "args", "kwargs")):
            raise UserError(f"playwright_page_methods holds a {type(method).__name__}, which is no PageMethod.")


def _refused_options() -> dict[str, str]:
    """The page itself is fetched over HTTP, where these options of a context would not apply."""
    return {
        "proxy": "Use the meta key proxy.",
        "storage_state": f"Give the file as {Fix('cookies', 'FILE')}.",
        "http_credentials": "Put user:password@ in the seed.",
        "client_certificates": "Client certificates are not supported.",
    }
