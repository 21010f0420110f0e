"""CSV and other delimited text."""

import codecs
import csv
import io
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import webencodings

from fairness.errors import InputError
from fairness.settings.data import Data
from fairness.study.readers.cells import normalise_text
from fairness.study.readers.headerless import check_fixed_width, check_header, read_fixed_width
from fairness.study.readers.layout import HEAD_ROWS, Header, check_size, find_header
from fairness.study.readers.ragged import create_csv_reader, normalise_rows
from fairness.study.readers.roles import ID_NAME, match_names
from fairness.study.readers.table import Table

SEPARATORS = (",", ";", "\t", "|")
BLOCK_BYTES = 2**21  # what one of pyarrow's threads reads at a time


def decode_file(path: Path, encoding: str = "utf-8") -> str:
    """Decode `path` strictly, as its byte order mark declares or else as `encoding`. Raises UnicodeError."""
    codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
    return str(webencodings.decode(path.read_bytes(), codec, errors="strict")[0])


def create_decoding_error(path: Path, encoding: str) -> InputError:
    """Return the error for the data file `path`, whose bytes are not valid in `encoding`."""
    return InputError(
        f"{path.name} is not text in {encoding}. Save it as UTF-8, or give its `encoding` under [data] (for `init`, "
        '--encoding): `encoding = "cp1252"` for Western European Windows, "cp1251" for Cyrillic, "cp932" for Japanese. '
        "A workbook's name must end in .xlsx."
    )


def read_text(path: Path, data: Data, expected: Collection[str]) -> Table:
    """Read `path` with the options in `data`. The `expected` column names identify the separator and header."""
    encoding = data.encoding or "utf-8"
    try:
        content = decode_file(path, encoding).encode()
    except ValueError, LookupError, TypeError:  # TypeError: a codec that is no text encoding
        raise create_decoding_error(path, encoding) from None
    if b"\0" in content:  # valid UTF-8, but UTF-16 without a byte order mark, or binary data
        raise create_decoding_error(path, encoding)
    if data.positions:
        return read_fixed_width(path.name, list(_iterate_lines(content, 0)), data.positions)
    try:
        return _parse_table(path.name, content, expected, data)
    except (csv.Error, pyarrow.ArrowInvalid) as error:
        raise InputError(
            f"{path.name} cannot be read; look for a quotation mark that is not closed ({error})."
        ) from None


def _parse_table(source: str, content: bytes, expected: Collection[str], data: Data) -> Table:
    head = list(_iterate_lines(content, 0, HEAD_ROWS))
    separator, header = _find_separator(head, expected)
    if not header.filled:
        raise InputError(f"{source} is empty.")
    if separator == " ":
        if not header.matches and not data.columns:
            check_fixed_width(source, head)
        content, separator = _replace_spaces(content), "\t"
        head = list(_iterate_lines(content, 0, HEAD_ROWS))
    if data.columns:
        names = list(map(normalise_text, data.columns))
        if len(names) != len(header.names) and len(names) != header.filled:
            raise InputError(f"`columns` has {len(names)} names, but {source} has {len(header.names)} columns.")
        return _parse_body(source, content, 0, separator, names, data.skip_rows)
    if header.filled == 1 and len(expected) > 1 and not header.matches:
        raise InputError(
            f"{source} has only one column and no header that names the study's columns. Separate its values with "
            "commas, semicolons, tabs or spaces, or give the `positions` of fixed-width fields under [data]."
        )
    head_rows = _parse_head(head, separator)
    check_header(source, head_rows, header, bool(expected))
    reader = create_csv_reader(_iterate_lines(content, header.row), separator)
    next(reader)
    offset = header.row + reader.line_num
    names = ["", *header.names] if _has_row_names(header.names, head_rows[offset:]) else list(header.names)
    return _parse_body(source, content, offset, separator, names, data.skip_rows)


def _find_separator(head: list[str], expected: Collection[str]) -> tuple[str, Header]:
    headers = {separator: find_header(_parse_head(head, separator), expected) for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda separator: headers[separator][:2])
    if headers[separator].filled > 1 and (headers[separator].matches or not expected):
        return separator, headers[separator]
    # Spaces also occur within names and values, so they separate only where nothing else does.
    spaced = find_header(_parse_head([line.strip() + "\n" for line in head], " "), expected)
    return (" ", spaced) if headers[separator].filled == 1 or spaced.matches > 2 else (separator, headers[separator])


def _replace_spaces(content: bytes) -> bytes:
    """Return `content` with a tab for each run of spaces between fields."""
    output = io.StringIO()
    rows = create_csv_reader((line.strip() + "\n" for line in _iterate_lines(content, 0)), " ")
    csv.writer(output, delimiter="\t", lineterminator="\n").writerows(rows)
    return output.getvalue().encode()


def _has_row_names(names: tuple[str, ...], rows: list[list[str]]) -> bool:
    """Return True if `rows` start with a unique field that `names` lacks, as R's `write.table` writes them."""
    rows = [row for row in rows if row]
    wide = [row for row in rows if len(row) == len(names) + 1]
    if len(wide) <= 0.8 * len(rows) or sum(bool(row[-1].strip()) for row in wide) <= 0.1 * len(wide):
        return False  # an empty last field is a trailing separator
    first_is_unique, second_is_unique = (len({row[index] for row in wide}) == len(wide) for index in (0, 1))
    # If the first name is an ID's and only the first field is unique, the unnamed field is another one.
    return first_is_unique and (second_is_unique or not match_names(names[:1], ID_NAME))


def _parse_body(
    source: str, content: bytes, offset: int, separator: str, names: list[str], skipped: Collection[int]
) -> Table:
    rows = offset + 1 + np.flatnonzero([line != "\n" for line in _iterate_lines(content, offset)])
    check_size(source, len(rows), len(names))
    cells = _parse_regular_cells(content, offset, separator, len(names))
    if cells is None or len(cells) != len(rows):  # lines and rows are not one to one
        normalised = normalise_rows(source, list(_iterate_lines(content, offset)), offset, separator, names, skipped)
        rows = np.fromiter(normalised, dtype=int)
        cells = _parse_cells("".join(["\n", *normalised.values()]).encode(), 0, separator, len(names))
    frame = cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(rows)
    return Table(source, tuple(names), frame, commas_likely=separator == ";")


def _iterate_lines(content: bytes, start: int, stop: int | None = None) -> Iterator[str]:
    return islice(io.TextIOWrapper(io.BytesIO(content), "utf-8"), start, stop)


def _parse_head(head: list[str], separator: str) -> list[list[str]]:
    return [_parse_first_row(head[row:], separator) for row in range(len(head))]


def _parse_first_row(lines: list[str], separator: str) -> list[str]:
    try:
        return next(create_csv_reader(lines, separator))
    except csv.Error:  # with the wrong separator, a closing quotation mark can open an unterminated field
        return []


def _parse_regular_cells(content: bytes, offset: int, separator: str, width: int) -> pyarrow.Table | None:
    """Return None if a row has another width, a quoted field spans lines, or a space precedes a quote."""
    if b'"' in content and any(line.count('"') % 2 or ' "' in line for line in _iterate_lines(content, offset)):
        return None
    try:
        return _parse_cells(content, offset, separator, width)
    except pyarrow.ArrowInvalid:
        return None


def _parse_cells(content: bytes, offset: int, separator: str, width: int) -> pyarrow.Table:
    """Parse non-empty lines into categorical text columns, which pyarrow builds twice as fast as pandas."""
    columns = [str(index) for index in range(width)]
    return pyarrow.csv.read_csv(
        pyarrow.py_buffer(content),
        pyarrow.csv.ReadOptions(block_size=BLOCK_BYTES, skip_rows=offset, column_names=columns),
        pyarrow.csv.ParseOptions(delimiter=separator),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(columns, pyarrow.dictionary("int32", "string")), check_utf8=False
        ),
    )
