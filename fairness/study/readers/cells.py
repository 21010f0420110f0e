"""Cell normalisation: " Often" is "often", and "1,0", "1.0" and 1 are one number."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

Key = float | str

MISSING_WORDS = frozenset({"na", ".", "n/a", "#n/a", "nan", "null", "#null!"})
# Qualifiers of a declared value, for a column in which one value's code is another's label.
CODE_PREFIX, LABEL_PREFIX = "code:", "label:"
ANY_TEXT = "text:*"  # in a list of missing codes: all undeclared text, so that a study file need not quote free text

_INVISIBLE = {**dict.fromkeys(map(ord, "\u200b\u200c\u200d\u200e\u200f\ufeff\x1a")), ord("−"): "-"}
_TYPOGRAPHIC = str.maketrans("‘’“”–—", "''\"\"--")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_NUMBER = {
    mark: re.compile(rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?")
    for mark, other in (".,", ",.")
}
_AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DECISIVE_MARGIN = 100  # the lead in cells that decides a column's decimal mark; the other mark is then rejected


def normalise_text(value: object) -> str:
    """Return `value` as text without extra whitespace; an integral float has no decimals."""
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value) + 0.0).removesuffix(".0")
    return " ".join(unicodedata.normalize("NFC", str(value)).translate(_INVISIBLE).split())


def fold_text(value: object) -> str:
    """Return `value` as normalised, case-folded text, with ASCII for typographic and full-width characters."""
    return normalise_text(value).translate(_TYPOGRAPHIC).translate(_FULL_WIDTH).casefold()


def parse_key(value: object, decimal: str | None = ".") -> Key:
    """Return the canonical number or text of `value`. If `decimal` is None, an ambiguous 1,234 stays text."""
    text = fold_text(value)
    if not isinstance(value, str):
        decimal = "."
    if decimal is None and is_ambiguous(text):
        return text
    mark = decimal or "."
    if not _NUMBER[mark].fullmatch(text):
        return text
    number = float(re.sub(rf"[^\de+\-{mark}]", "", text).replace(mark, "."))
    return number if math.isfinite(number) else text


def strip_qualifier(value: object) -> str:
    """Return the declared `value` as normalised text, without a leading "code:" or "label:"."""
    return normalise_text(value).removeprefix(CODE_PREFIX).removeprefix(LABEL_PREFIX)


def is_ambiguous(text: str) -> bool:
    """Return True if the mark in `text` can be either a decimal mark or a thousands separator."""
    return bool(_AMBIGUOUS_NUMBER.fullmatch(text))


def parse_plain_numbers(values: Sequence[object], decimal: str | None) -> np.ndarray:
    """Return (values,) floats as `parse_key` does, for `values` of the form digits, `decimal`, digits; else NaN."""
    if decimal is None:
        return np.full(len(values), np.nan)
    texts = pd.Series(map(str, values), dtype="str")
    plain = texts.where(texts.str.fullmatch(rf"-?[0-9]{{1,15}}[{decimal}][0-9]+"))
    return plain.str.replace(decimal, ".").astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)


def detect_decimal_mark(values: Iterable[object], commas_likely: bool) -> str | None:
    """Return the decimal mark of `values`, or None if ambiguous, as a tie is when `commas_likely` is set."""
    texts = [value for value in values if isinstance(value, str)]
    mark_counts: Counter[str] = Counter()
    for text in map(fold_text, texts):
        if "," in text or "." in text:
            mark_counts.update(mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text))
        if abs(mark_counts["."] - mark_counts[","]) >= _DECISIVE_MARGIN:
            break
    if mark_counts["."] == mark_counts[","] and commas_likely:
        return None
    mark, other = (",", ".") if mark_counts[","] > mark_counts["."] else (".", ",")
    # Next to 51,5 the value 55.123 may be a typo, unless 1.250,50 or 1.250.000 confirms a thousands separator.
    candidates = (fold_text(text) for text in texts if other in text)
    grouped = list(filter(_NUMBER[mark].fullmatch, candidates))
    return None if grouped and all(map(is_ambiguous, grouped)) else mark
