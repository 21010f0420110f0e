"""The commented study file that `fairness init` writes."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairness.settings.data import Data
from fairness.settings.values import Value
from fairness.study import limits
from fairness.study.coding.columns import ColumnCoder
from fairness.study.definition.items import ItemList
from fairness.study.drafting.design import find_pairing_column
from fairness.study.drafting.guesses import ScaleGuess, guess_scales
from fairness.study.drafting.profiles import (
    ColumnProfile,
    Level,
    compute_quartile_bands,
    is_age,
    is_demographic,
    list_text_codes,
    profile_columns,
)
from fairness.study.drafting.totals import guess_totals
from fairness.study.messages import format_list, format_respondent_count
from fairness.study.readers.cells import fold_text, normalise_text
from fairness.study.readers.roles import VISIT_NAME, match_names
from fairness.study.readers.table import Table

MAX_COVARIATES = 4  # each additional covariate reduces the number of matched pairs


def draft_study(table: Table, data_file: Path, output_directory: Path, keys: Data) -> str:
    """Return a study file for `output_directory`, inferred from `table`, read from `data_file` with `keys`."""
    non_data_rows = table.find_non_data_rows()
    table = table.select_rows(~table.cells.index.isin(non_data_rows))
    options = keys.model_dump(exclude_defaults=True, exclude={"file", "missing", "skip_rows"})
    options |= {"sheet": table.sheet} if table.sheet else {}
    reserved = {fold_text(options[key]) for key in ("id", "count", "weight", "cluster") if key in options}
    columns = [column for column in profile_columns(table) if fold_text(column.name) not in reserved]
    scales = guess_scales(table, columns)
    items = {item for scale in scales for item in scale.keys.items}
    others = [column for column in columns if column.name not in items]
    categorical = [column for column in others if _is_grouping(column)]
    compared = list(filter(is_demographic, categorical)) or [c for c in categorical if not c.is_numeric][:3]
    pairing = keys.id and not keys.long and find_pairing_column(table, keys.id)
    if pairing and not match_names([pairing], VISIT_NAME):  # such as paper and online
        compared += [column for column in categorical if column.name == pairing and column not in compared]
    covariates = [*filter(is_age, others), *filter(is_demographic, compared)]
    used = [column for column in columns if column.name in items or column in compared or column in covariates]
    missing = list(dict.fromkeys([*keys.missing, *(code for column in used for code in column.missing)]))
    used_names = reserved | {fold_text(column.name) for column in used}
    unused = [name for name in table.names if name and fold_text(name) not in used_names]
    example = ["\n# No scale was recognised. Write one:", *_comment_out(_format_scale(_EXAMPLE_SCALE, None))]
    skip_rows = sorted({*keys.skip_rows, *non_data_rows})
    lines = [
        '# Confirm each line marked "guess", then run `fairness check` on this file.',
        f"title = {_format_toml(data_file.stem)}  # guess: the name of the test",
        "seed = 1",
        "\n[data]",
        f"file = {_format_toml(_get_relative_path(output_directory, data_file))}",
        *(f"{name} = {_format_toml(value)}  # guess" for name, value in options.items()),
        *([f"skip_rows = {skip_rows}  # guess: a second header, or totals"] if skip_rows else []),
        f'missing = {_format_toml(missing)}  # guess: the codes for "no answer", besides empty cells',
        *(line for scale in scales for line in _format_scale(scale, table)),
        *_format_totals(guess_totals(ColumnCoder(table, tuple(missing)), scales)),
        *([] if scales else example),
        *_format_covariates(covariates, missing),
        *(line for column in compared for line in _format_comparison(column, table)),
        *(line for column in categorical if not compared for line in _comment_out(_format_comparison(column, table))),
        *([f"\n# Columns not used: {format_list(unused, 40)}"] if unused else []),
    ]
    return "\n".join(lines) + "\n"


_EXAMPLE_SCALE = ScaleGuess("Name", ItemList(("q1", "q2", "q3"), (0, 1, 2, 3), ()))


def _is_grouping(column: ColumnProfile) -> bool:
    is_large_grouping = is_demographic(column) and not is_age(column) and len(column.levels) <= limits.GROUPS
    return (column.is_categorical or is_large_grouping) and len(_list_public_levels(column)) >= 2


def _list_public_levels(column: ColumnProfile) -> list[Level]:
    return [level for level in column.levels.values() if not level.is_private]


def _format_scale(scale: ScaleGuess, table: Table | None) -> Iterator[str]:
    keys = scale.keys
    yield f"\n[scales.{_format_key(scale.name)}]  # guess: these items form one scale; give it its name"
    labels = [table.get_label(item) if table else "" for item in keys.items]
    if any(labels):
        yield "items = ["
        for item, label in zip(keys.items, labels, strict=True):
            yield f"    {_format_toml(item)},  # {_strip_unprintable(label)}"
        yield "]"
    else:
        yield f"items = {_format_toml(keys.items)}"
    if scale.labels:
        pairs = (f"{value} = {scale.labels[value]}" for value in keys.responses if value in scale.labels)
        yield f"# Labels: {_strip_unprintable('; '.join(pairs))}"
    if scale.answer_key:
        yield f"responses = {_format_toml(keys.responses)}  # guess: the options of multiple-choice items"
        yield "# These items need their answer key. Below are the options that high scorers chose:"
        yield "# correct them from the official key, and remove the # before them."
        yield f"# key = {_format_toml(dict(scale.answer_key))}"
        yield '# omitted = [""]  # if an empty cell was seen and not answered, and counts as wrong'
    elif scale.ordered:
        yield f"responses = {_format_toml(keys.responses)}  # guess: every valid response, lowest first"
    else:
        yield "# Their order is not known. Put these lowest first, and remove the # before them."
        yield f"# responses = {_format_toml(keys.responses)}"
        yield "# If they are multiple-choice options, also give each item's correct one: key = { ITEM = OPTION, ... }"
    if not scale.answer_key:
        yield f"reverse = {_format_toml(keys.reverse)}  # guess: the items that run against the others"
    if keys.missing:
        yield f'missing = {_format_toml(keys.missing)}  # guess: these mean "no answer" in these items'
    if keys.omitted:
        yield f"omitted = {_format_toml(keys.omitted)}  # guess: unticked boxes, which get the lowest score"
    if keys.imputed == "missing":
        yield 'imputed = "missing"  # guess: the fractions in these items were imputed'
    if keys.item_responses:
        entries = [
            {"items": [keys.items[index] for index in indices], "responses": responses}
            for responses, indices in keys.response_sets.items()
            if responses != keys.responses
        ]
        yield f"item_responses = {_format_toml(entries)}  # guess: these items have fewer responses"


def _format_totals(totals: dict[str, tuple[str, ...]]) -> Iterator[str]:
    for name, parts in totals.items():
        yield f"\n[scales.{_format_key(name)}]  # guess: these scales add up to a total; delete it if none is reported"
        yield f"parts = {_format_toml(parts)}"


def _format_covariates(columns: list[ColumnProfile], missing: list[Value]) -> Iterator[str]:
    yield "\n[covariates]  # what groups are matched on; a comparison uses all but its own column"
    for index, column in enumerate(columns):
        keys = f'kind = "number", bands = {compute_quartile_bands(column)}' if is_age(column) else 'kind = "category"'
        text_codes = list_text_codes(column.stray_text.values()) if is_age(column) else []
        if text_codes or any(level.value in missing for level in column.levels.values()):  # such as an age of 9
            keys += f", missing = {_format_toml([*column.missing, *text_codes])}"
        yield f"{'# ' * (index >= MAX_COVARIATES)}{_format_key(column.name)} = {{ {keys} }}  # guess"


def _format_comparison(column: ColumnProfile, table: Table) -> Iterator[str]:
    groups: dict[str, list[Value]] = {}
    levels = _list_public_levels(column)
    for level in levels:
        groups.setdefault(level.name, []).append(level.value)
    largest = max(levels, key=lambda level: level.count)
    label = table.get_label(column.name).partition(":")[0]
    is_unique = sum(normalise_text(text).startswith(label) for text in table.column_labels.values()) == 1
    title = label if label and is_unique else column.name
    yield f"\n[comparisons.{_format_key(title[0].upper() + title[1:])}]  # guess: a demographic variable to study"
    yield f"column = {_format_toml(column.name)}"
    counts = format_list((f"{level.name} ({level.count:,})" for level in levels), 20)
    yield f"# People: {_strip_unprintable(counts)}"
    if rare_count := sum(x.count for x in (*column.levels.values(), *column.stray_text.values()) if x.is_private):
        yield f"# In no group: {format_respondent_count(rare_count)} with rare values, which `fairness check` lists"
    yield f"groups = {_format_toml(groups)}  # guess"
    yield f"reference = {_format_toml(largest.name)}  # guess: the largest group"


def _comment_out(lines: Iterable[str]) -> Iterator[str]:
    return (re.sub(r"^(\n?)", r"\1# ", line) for line in lines)


def _format_toml(value: object) -> str:
    """Serialise `value` as inline TOML. JSON is valid TOML for strings, numbers and booleans."""
    if isinstance(value, dict):
        pairs = (f"{_format_key(key)} = {_format_toml(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _format_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) else _format_toml(name)


def _strip_unprintable(text: str) -> str:
    return "".join(filter(str.isprintable, text))


def _get_relative_path(directory: Path, file: Path) -> str:
    directory, file = directory.resolve(), file.resolve()
    return Path(os.path.relpath(file, directory) if file.drive == directory.drive else file).as_posix()
