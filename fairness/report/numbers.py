"""Number formatting for tables and prose."""

from fairness.results.common import Interval

DASH = "—"
MINUS = "−"
STAR_LEVELS = (0.05, 0.01, 0.001)


class FormattedNumber(str):
    """A number's text, with its `value` for spreadsheets and a `mark` that overhangs to its right."""

    value: float | None
    mark: str
    extra: str  # the text's digits beyond its column's decimals, which overhang like a mark

    def __new__(cls, text: str, value: float | None = None, mark: str = "", extra: str = "") -> FormattedNumber:
        number = super().__new__(cls, text)
        number.value, number.mark, number.extra = value, mark, extra
        return number

    def marked(self, mark: str) -> FormattedNumber:
        """Return a copy with the footnote or significance `mark`; a missing value gets none."""
        return self if self.value is None else FormattedNumber(self, self.value, mark, self.extra)


def format_fixed(value: float | None, decimals: int = 2) -> FormattedNumber:
    """Format `value` with `decimals` digits: 1,234.50 or −0.25. A value that rounds to zero has no sign."""
    if value is None:
        return FormattedNumber(DASH)
    return FormattedNumber(f"{value:z,.{decimals}f}".replace("-", MINUS), value)


def format_count(value: float | None) -> FormattedNumber:
    """Format `value` as an integer: 1,234."""
    return format_fixed(value, 0)


def format_signed(value: float | None, decimals: int = 1) -> FormattedNumber:
    """Format `value` with `decimals` digits and an explicit sign: +1.2 or −1.2."""
    text = format_fixed(value, decimals)
    return FormattedNumber(f"+{text}", value) if value is not None and round(value, decimals) > 0 else text


def format_index(value: float | None, decimals: int = 3) -> FormattedNumber:
    """Format `value`, a statistic bounded by 1, with `decimals` digits and no leading zero: .987."""
    text = format_fixed(value, decimals)
    return FormattedNumber(text.replace("0.", ".", 1), value) if text.lstrip(MINUS).startswith("0.") else text


def format_setting(value: float) -> str:
    """Format the cut-off `value` with all of its decimals and at least two: .01, .005, .90."""
    decimals = len(f"{value:.10f}".rstrip("0").partition(".")[2])
    return format_index(value, max(decimals, 2))


def format_near_cutoff(value: float | None, cutoff: float) -> FormattedNumber:
    """Format the fit index `value` with enough digits to distinguish it from `cutoff`: −.0104 for −.01."""
    if value is None:
        return FormattedNumber(DASH)
    text = format_index(value, next((digits for digits in (3, 4, 5) if round(value, digits) != cutoff), 3))
    return FormattedNumber(text, value, extra=text.partition(".")[2][3:])


def format_share(value: float) -> str:
    """Format the proportion `value` as a percentage, which is 100% or 0% only when it is exactly that."""
    return f"{min(max(round(100 * value), 1), 99) if 0 < value < 1 else round(100 * value)}%"


def format_plain(value: float) -> str:
    """Format `value` without trailing zeros: 65 or 62.5."""
    return f"{value:g}".replace("-", MINUS)


def format_p_value(p: float | None) -> FormattedNumber:
    """Format `p` as .043 or < .001. A value that would round up to one of STAR_LEVELS is shown as < that level."""
    if p is None:
        return FormattedNumber(DASH)
    if p < STAR_LEVELS[-1]:
        return FormattedNumber("<\u00a0.001", p)
    level = next((level for level in STAR_LEVELS if p < level <= round(p, 3)), None)
    return format_index(p) if level is None else FormattedNumber(f"<\u00a0{format_index(level)}", p)


def format_p_clause(p: float) -> str:
    """Format `p` with its relation, for a sentence: "= .043" or "< .001"."""
    text = format_p_value(p)
    return text if text.startswith("<") else f"=\u00a0{text}"


def format_stars(p: float | None) -> str:
    """Return one asterisk for each of STAR_LEVELS that `p` is below."""
    return "" if p is None else "*" * sum(p < level for level in STAR_LEVELS)


def format_percent(share: float | None, decimals: int = 1) -> FormattedNumber:
    """Format the proportion `share` as a percentage with `decimals` digits, without the % sign."""
    return format_fixed(None if share is None else 100 * share, decimals)


def format_interval(interval: Interval | None, decimals: int = 2) -> str:
    """Format `interval` with `decimals` digits: [−0.25, 0.50]."""
    if interval is None:
        return DASH
    return f"[{format_fixed(interval.low, decimals)},\u00a0{format_fixed(interval.high, decimals)}]"


def format_index_interval(interval: Interval | None, decimals: int = 3) -> str:
    """Format `interval` with `decimals` digits and no leading zeros: [.012, .034]."""
    if interval is None:
        return DASH
    return f"[{format_index(interval.low, decimals)},\u00a0{format_index(interval.high, decimals)}]"


def spell_number(n: int) -> str:
    """Return the count `n` as a word if it is below ten, and as digits otherwise."""
    words = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
    return words[n] if n < len(words) else format_count(n)
