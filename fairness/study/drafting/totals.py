"""Heuristics that infer, for `fairness init`, which scales are the parts of a total."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from fairness.errors import InputError
from fairness.study.coding.columns import ColumnCoder
from fairness.study.coding.items import code_items
from fairness.study.drafting.guesses import ScaleGuess
from fairness.study.problems import Problems
from fairness.study.readers.cells import fold_text
from fairness.study.scoring.scores import compute_raw_scores

TOTAL_NAME = re.compile(r"tot|sum|score|composite|overall|index")
MINIMUM_CORRELATION = 0.1  # between each two scales that share a prefix
MINIMUM_EXPLAINED = 0.99  # the share of a column's variance that the sum of its parts explains


def guess_totals(coder: ColumnCoder, scales: Sequence[ScaleGuess]) -> dict[str, tuple[str, ...]]:
    """Return the parts of each total among `scales`: a column of `coder` holds their sum, or they share a prefix."""
    usable = [scale for scale in scales if scale.ordered]
    if len(usable) < 2:
        return {}
    scores = np.column_stack([compute_raw_scores(code_items(coder, x.keys, Problems()), 1) for x in usable])
    sets = dict.fromkeys((*_find_summed_scales(coder, scores), *_find_prefixed_scales(usable, scores)))
    names = (name for name in ("Total", *(f"Total {k}" for k in range(2, 99))) if all(x.name != name for x in scales))
    return {name: tuple(usable[index].name for index in indices) for name, indices in zip(names, sets, strict=False)}


def _find_summed_scales(coder: ColumnCoder, scores: np.ndarray) -> Iterator[tuple[int, ...]]:
    for name in (name for name in coder.table.names if TOTAL_NAME.search(fold_text(name))):
        with suppress(InputError):  # the column holds no scores
            rows = np.column_stack([coder.parse_scores(name), scores])
            rows = rows[~np.isnan(rows).any(axis=1)]
            if len(rows) > 10 * rows.shape[1]:
                total, parts = np.split(rows - rows.mean(axis=0), [1], axis=1)
                weights = np.linalg.lstsq(parts, total[:, 0])[0]
                indices = np.flatnonzero(weights > weights.max() / 2)
                residuals = total[:, 0] - parts[:, indices] @ weights[indices]
                if len(indices) > 1 and residuals.var() < (1 - MINIMUM_EXPLAINED) * total.var():
                    yield tuple(indices.tolist())


def _find_prefixed_scales(scales: Sequence[ScaleGuess], scores: np.ndarray) -> Iterator[tuple[int, ...]]:
    """The prefix is the items' first word or, of a stem such as DDM, all but the last letter."""
    by_prefix = defaultdict(list)
    for index, scale in enumerate(scales):
        if match := re.match(
            r"([a-z]{2,}\d*(?=[\W_]+[a-z])|[a-z]{2,}(?=[a-z][\W_]*\d))", fold_text(scale.keys.items[0])
        ):
            by_prefix[match[1], scale.keys.responses].append(index)
    for indices in (indices for indices in by_prefix.values() if len(indices) > 1):
        rows = scores[:, indices][~np.isnan(scores[:, indices]).any(axis=1)]
        if len(rows) > 10 and np.ptp(rows, axis=0).all() and np.corrcoef(rows.T).min() > MINIMUM_CORRELATION:
            yield tuple(indices)
