"""The script that runs in each page before the page's own."""

import json
from importlib.resources import files

from sitecrawler.browser.documents import Document
from sitecrawler.extract import consent, pagers, traits
from sitecrawler.urls.paging import PAGING

_FILL_SESSION_STORAGE = """
for (const [name, value] of Object.entries((%s)[location.origin + "/"] || {})) sessionStorage[name] ??= value;
"""
_GIVEN = {
    "mounts": traits.MOUNT_POINTS,
    "placeholderLength": traits.PLACEHOLDER_LENGTH,
    "gate": f"{traits.CAPTCHA_WIDGET}, input[type=password]",
}
_WORDS = {
    **pagers.WORDS,
    **consent.WORDS,
    "placeholder": traits.PLACEHOLDER,
    "waiting": f"^(?:{traits.WAITING})$".replace(r"\W", r"[^\w\u3040-\u9fff]"),  # there, \W matches Chinese
    "paging": PAGING.pattern,
}


def _source(name: str) -> str:
    return files(__package__).joinpath(f"{name}.js").read_text("utf-8")


_SCRIPT = f"""(() => {{
const GIVEN = {json.dumps(_GIVEN)}, WORDS = {json.dumps(_WORDS)};
for (const name in WORDS) WORDS[name] = new RegExp(WORDS[name], "i");
{"".join(map(_source, ("page", "controls", "rows", "pagers", "scrolling", "states")))}
}})();"""
_READ_ONLY = _source("readonly")


def script_for(document: Document) -> str:
    script = _SCRIPT + (_READ_ONLY if document.read_only else "")
    if document.session_storage:
        script += _FILL_SESSION_STORAGE % json.dumps(document.session_storage)
    return script
