"""Whether a browser shows more text than the HTML has."""

import re

_NEW_WORDS = 5
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,2}|\w+")


def shows_more(static_text: str, rendered_text: str) -> bool:
    return len(set(_WORD.findall(rendered_text)) - set(_WORD.findall(static_text))) >= _NEW_WORDS
