"""US spelling for the shipped templates, which are written in UK spelling. Users' text is never respelled."""

import re
from collections.abc import Collection, Sequence

from jinja2 import Environment

from fairness.results.diagnostics import Diagnostic

# The stems of the words that -ise, -ised, -ising and -isation complete.
ISE_STEMS = (
    *("categor", "character", "emphas", "general", "linear", "maxim", "minim", "normal", "organ", "penal", "random"),
    *("recogn", "standard", "summar"),
)
US_STEMS = {
    **{f"{stem}is{end}": f"{stem}iz{end}" for stem in ISE_STEMS for end in ("e", "ing", "ation")},
    **{f"{stem}l{end}": f"{stem}{end}" for stem in ("cancel", "label", "model", "total") for end in ("ed", "ing")},
    **{f"{stem}our": f"{stem}or" for stem in ("behavi", "col", "fav", "neighb")},
    **{"analyse": "analyze", "analysing": "analyzing", "centred": "centered", "grey": "gray", "judgement": "judgment"},
}
KEY = re.compile(r"[a-z_.-]*")
WORD = re.compile(r"[A-Za-z]+")
UK_STEM = re.compile(rf"^(un|re|mis)?({'|'.join(US_STEMS)})(?<!analyse(?=s$))", re.IGNORECASE)


def respell_text(text: str, kept_words: Collection[str] = ()) -> str:
    """Return `text` in US spelling, except for the lower-case `kept_words`."""

    def respell_stem(match: re.Match[str]) -> str:
        stem = US_STEMS[match[2].lower()]
        return (match[1] or "") + (stem.capitalize() if match[2][0].isupper() else stem)

    return WORD.sub(lambda word: word[0] if word[0].lower() in kept_words else UK_STEM.sub(respell_stem, word[0]), text)


def respell_diagnostics(text: str, diagnostics: Sequence[Diagnostic]) -> str:
    """Return the `text` of `diagnostics` in US spelling, except for the words of the user's names in them."""
    if not all(diagnostic.values for diagnostic in diagnostics):  # the names in the text are unknown
        return text
    names = repr([(each.place, each.item, list(each.values.values())) for each in diagnostics])
    return respell_text(text, set(WORD.findall(names.lower())))


def respell_template(source: str) -> str:
    """Return the Jinja `source` with its text and phrases in US spelling. A single lower-case word may be a key."""
    tokens = Environment(keep_trailing_newline=True).lex(source)
    return "".join(
        respell_text(value) if kind == "data" or (kind == "string" and not KEY.fullmatch(value[1:-1])) else value
        for _, kind, value in tokens
    )
