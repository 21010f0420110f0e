"""What calamine does not report about an .xlsx sheet: formulas without results, and its extent before loading."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

lazy from lxml import etree
lazy from xlsxwriter.utility import xl_cell_to_rowcol

from fairness.errors import InputError

# calamine allocates 32 bytes for every cell of the bounding rectangle, and the conversion to Python as many again.
MAX_SPARSE_AREA = 4_000_000
MAX_AREA_PER_VALUE = 50
MAX_UNDECLARED_BYTES = 20_000_000  # a larger sheet that declares no dimension is too slow to scan


def inspect_sheet(path: Path, title: str) -> dict[int, str]:
    """Map column indices of the sheet `title` in `path` to their first uncalculated formula, such as "E2".

    Raises InputError if a stray cell would make the sheet too large to load.
    """
    with ZipFile(path) as archive:
        workbook = _parse_part(archive, "workbook.xml")
        content = archive.read(_get_sheet_part(archive, workbook, title))
    if _may_be_sparse(content):
        _check_extent(content, f'{path.name}, sheet "{title}"')
    # Libraries that write formulas store no result, or 0 together with a request to recalculate.
    is_stale = any(element.get("fullCalcOnLoad") in ("1", "true") for element in workbook.iter("{*}calcPr"))
    has_formulas = b"</f>" in content or b":f>" in content
    if not has_formulas or not (is_stale or re.search(rb"f>\s*(</|<(\w+:)?v ?(/>|></))", content)):
        return {}
    return _find_uncalculated_formulas(content, is_stale)


def _parse_part(archive: ZipFile, name: str) -> etree._Element:
    parts = {PurePosixPath(part).name.lower(): part for part in archive.namelist()}
    return etree.fromstring(archive.read(parts[name]))


def _get_sheet_part(archive: ZipFile, workbook: etree._Element, title: str) -> str:
    (identifier,) = workbook.xpath("//*[local-name()='sheet'][@name=$title]/@*[local-name()='id']", title=title)
    (target,) = _parse_part(archive, "workbook.xml.rels").xpath("*[@Id=$id]/@Target", id=identifier)
    parts = {part.lower(): part for part in archive.namelist()}
    return parts["xl/" + target.lower().removeprefix("/").removeprefix("xl/")]


def _iterate_cells(content: bytes) -> Iterator[etree._Element]:
    """Yield the cells that have content and a reference, releasing each row afterwards."""
    for _, row in etree.iterparse(io.BytesIO(content), tag="{*}row"):
        yield from (cell for cell in row if len(cell) and cell.get("r"))
        row.clear()


def _may_be_sparse(content: bytes) -> bool:
    dimension = re.search(rb'dimension ref="\w+:([A-Z]+\d+)"', content[:4096])
    if not dimension:
        return len(content) < MAX_UNDECLARED_BYTES
    row, column = xl_cell_to_rowcol(dimension[1].decode())
    return (row + 1) * (column + 1) > max(MAX_SPARSE_AREA, len(content))


def _check_extent(content: bytes, location: str) -> None:
    references = [cell.get("r") for cell in _iterate_cells(content)]
    if not references:
        return
    last, rightmost = references[-1], max({r.rstrip("0123456789"): r for r in references}.values(), key=_get_column)
    area = (xl_cell_to_rowcol(last)[0] + 1) * (_get_column(rightmost) + 1)
    if area > max(MAX_SPARSE_AREA, MAX_AREA_PER_VALUE * len(references)):
        cells = " and ".join(dict.fromkeys([last, rightmost]))
        raise InputError(
            f"{location}: the contents extend to {cells}, so that {len(references):,} values span {area:,} cells. "
            "Delete the stray cell, which may hold only a space, or name another `sheet` under [data]."
        )


def _get_column(reference: str) -> int:
    return int(xl_cell_to_rowcol(reference)[1])


def _find_uncalculated_formulas(content: bytes, is_stale: bool) -> dict[int, str]:
    first_formulas: dict[int, str] = {}
    without_result: dict[int, str] = {}
    results = defaultdict(set)
    for cell in _iterate_cells(content):
        if cell[0].tag.endswith("}f"):
            column, result = _get_column(cell.get("r")), cell.findtext("{*}v")
            first_formulas.setdefault(column, cell.get("r"))
            results[column].add(result)
            if not result and cell.get("t") not in ("str", "inlineStr"):  # "" is a valid result of type text
                without_result.setdefault(column, cell.get("r"))
    placeholders = {column: first for column, first in first_formulas.items() if is_stale and results[column] == {"0"}}
    return placeholders | without_result
