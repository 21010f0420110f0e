"""Normalisation of text files with multi-line rows, or rows whose width differs from the header's."""

import csv
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from statistics import median
lazy from _csv import Reader

from fairness.errors import InputError
from fairness.study.messages import format_list, format_quantity
from fairness.study.readers.cells import normalise_text


def create_csv_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Reader:
    """Return a reader that splits `lines` at `separator`; if `strict`, malformed quoting raises csv.Error."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def normalise_rows(
    source: str, body: list[str], offset: int, separator: str, names: list[str], skipped: Collection[int]
) -> dict[int, str]:
    """Map line numbers to the rows of `body`, each as one `separator`-delimited line as wide as `names`.

    `offset` lines of the file `source` precede `body`. A ragged row raises InputError unless it is in `skipped`.
    """
    min_width = max(index for index, name in enumerate(names, 1) if name)
    normalised, widths, ragged = {}, {}, []
    lines = enumerate(body, offset + 1)
    for number, line in lines:
        if not line.strip(separator + "\n"):
            continue
        if '"' not in line or _has_simple_quoting(line, separator):
            widths[number] = width = line.count(separator) + 1
            if width == len(names):  # fast path
                normalised[number] = line
                continue
            if width >= min_width and (row := line.rstrip("\n")).endswith(surplus := separator * (width - min_width)):
                normalised[number] = row.removesuffix(surplus) + separator * (len(names) - min_width) + "\n"
                continue
        reader = create_csv_reader(chain([line], (text for _, text in lines)), separator)
        fields = next(reader)
        if _has_unclosed_quote(body[number - offset - 1 : number - offset - 1 + reader.line_num], separator, min_width):
            raise InputError(
                f"{source}: a quotation mark in line {number} is not closed, so its field spans later rows. Close it."
            )
        quoted = (field.replace('"', '""').replace("\n", " ") for field in (fields + [""] * len(names))[: len(names)])
        normalised[number], widths[number] = '"' + f'"{separator}"'.join(quoted) + '"\n', len(fields)
        shifted = () if len(fields) == len(names) else fields if len(fields) < min_width else fields[min_width:]
        if any(map(normalise_text, shifted)):
            ragged.append((number, len(fields)))
    ragged += _find_short_rows(widths, body, offset, separator, min_width)
    if ragged := sorted(row for row in ragged if row[0] not in skipped):
        number, field_count = ragged[0]
        others = [n for n, _ in ragged[1:]]
        suffix = f" Also line{'s' * (len(others) > 1)} {format_list(others, 3)}." if others else ""
        raise InputError(
            f"{source}: line {number} has {format_quantity(field_count, 'field')}, but the header has {min_width}."
            f"{suffix} Give each row a field for every column, quote text that holds {separator!r}, "
            "and list rows that are not respondents in `skip_rows` under [data]."
        )
    return normalised


def _has_simple_quoting(line: str, separator: str) -> bool:
    """Return True if no separator or line break is inside quotes, and no space precedes a quote."""
    parts = line.split('"')
    return len(parts) % 2 == 1 and separator not in "".join(parts[1::2]) and ' "' not in line


def _has_unclosed_quote(lines: list[str], separator: str, min_width: int) -> bool:
    """Return True if a quoted field spans other rows. A valid multi-line cell resembles a row only in its last line."""
    first, *others = (line.count(separator) >= min_width - 1 for line in lines)
    if not any(others):
        return False
    try:
        next(create_csv_reader(lines, separator, strict=True))
    except csv.Error:
        return True
    return first or any(others[:-1])


def _find_short_rows(
    widths: dict[int, int], body: list[str], offset: int, separator: str, min_width: int
) -> Iterator[tuple[int, int]]:
    """Yield (line number, width) of rows that lack a field, but reach the header's width by a trailing separator."""
    candidates = [number for number, width in widths.items() if width == min_width]
    has_trailing = (body[number - offset - 1].rstrip("\n").endswith(separator) for number in candidates)
    if candidates and all(has_trailing) and median(widths.values()) > min_width:
        yield from ((number, min_width - 1) for number in candidates)
