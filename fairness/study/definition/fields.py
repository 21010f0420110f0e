"""The fields of a text file without a header, with ranges of names expanded."""

from fairness.errors import InputError
from fairness.settings.data import Data
from fairness.study.definition.items import expand_range


def expand_fields(keys: Data) -> Data:
    """Return `keys` with one entry of `columns` and `positions` for each field. A range shares its span equally."""
    positions: dict[str, tuple[int, int]] = {}
    for entry, (first, last) in keys.positions.items():
        names = expand_range(entry)
        width, remainder = divmod(last - first + 1, len(names))
        if remainder or width < 1:
            raise InputError(f'`positions`: {first} to {last} do not divide into {len(names)} fields for "{entry}".')
        starts = range(first, last + 1, width)
        positions |= {name: (start, start + width - 1) for name, start in zip(names, starts, strict=True)}
    columns = tuple(name for entry in keys.columns for name in expand_range(entry))
    return keys.model_copy(update={"columns": columns, "positions": positions})
