"""Detects a reverse key that is missing, doubled or in one group only, and an item beside its reversed copy."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from fairness.study.coding.items import MINIMUM_VARYING_COUNT, count_varying_answers
from fairness.study.definition.items import ItemList
from fairness.study.samples import MISSING

CORRELATION_THRESHOLD = -0.15
Z_AT_P_001 = 3.2905  # two-sided
COPY_CORRELATION = -0.99


def find_direction_problems(keys: ItemList, samples: Mapping[str, np.ndarray]) -> Iterator[str]:
    """Yield a message for each unconfirmed item in `keys`, without a key, whose item-rest correlation is negative.

    `samples` maps a description, such as 'group "Female"', to keyed (respondents, items) codes.
    """
    flagged: dict[str, list[str]] = {}
    for description, codes in samples.items():
        correlations, answered = compute_item_rest_correlations(codes)
        for item, r, n in zip(keys.items, correlations, answered, strict=True):
            if r < CORRELATION_THRESHOLD and math.atanh(min(-r, 0.999999)) * math.sqrt(max(n - 3, 0)) > Z_AT_P_001:
                flagged.setdefault(item, []).append(f"{description} (r = {r:.2f})")
    for item, descriptions in flagged.items():
        if item not in keys.confirmed and item not in keys.answer_keys:
            remedy = (
                "It is listed in `reverse`: if the file already holds it reversed, remove it there."
                if item in keys.reverse
                else "If it is reverse-keyed, add it to `reverse`."
            )
            yield (
                f'Item "{item}" runs against the rest of {keys.location} in {", ".join(descriptions[:6])}. '
                f"{remedy} If that holds in some groups only, their data may be reverse-coded. "
                f"If it is keyed as intended, add it to `confirm_direction` there."
            )


def find_reversed_copies(keys: ItemList, codes: np.ndarray) -> list[tuple[str, str]]:
    """Return the pairs of items of `keys` whose columns mirror each other, from keyed (respondents, items) `codes`."""
    products = compute_centred_products(codes)
    norms = np.sqrt(np.maximum(np.diag(products), 1e-9)) * [-1 if item in keys.reverse else 1 for item in keys.items]
    pairs = np.argwhere(np.triu(products / np.outer(norms, norms) < COPY_CORRELATION))
    return [
        (keys.items[first], keys.items[second])
        for first, second in pairs
        if count_varying_answers(codes[:, first]) >= MINIMUM_VARYING_COUNT
    ]


def find_copy_problems(keys: ItemList, codes: np.ndarray) -> Iterator[str]:
    """Yield a message for each pair that `find_reversed_copies` finds among `keys` in `codes`."""
    for first, second in find_reversed_copies(keys, codes):
        yield (
            f'{keys.location} holds both "{first}" and "{second}", and one is a reversed copy of the other, so one '
            "item would count twice. Keep one in `items`, and list it in `reverse` only if it runs against the scale. "
            + keys.format_confirmation("copied_items")
        )


def compute_centred_products(codes: np.ndarray) -> np.ndarray:
    """Return the (items, items) cross products of (respondents, items) `codes`, with each item's mean for MISSING."""
    answered = codes != MISSING
    centred = np.where(answered, codes - (codes * answered).sum(axis=0) / np.maximum(answered.sum(axis=0), 1), 0)
    return centred.T @ centred


def compute_item_rest_correlations(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (items,) item-rest correlations and response counts from (respondents, items) `codes`.

    The rest score sums only items keyed with the majority: with half of a scale reversed, the full sum is noise and
    masks them all. Reversing the minority instead would flag any small cluster of correlated rare items.
    """
    answered = codes != MISSING
    n = answered.sum(axis=0)
    products = compute_centred_products(codes)
    squares = np.diag(products)
    norms = np.sqrt(np.where(squares > 0, squares, 1))
    loadings = np.linalg.eigh(products / np.outer(norms, norms))[1][:, -1]
    majority = np.where(loadings * (np.sign(loadings).sum() or loadings[0]) < 0, 0, 1)
    cross_products = products @ majority - majority * squares
    rest = majority @ products @ majority - majority * (2 * cross_products + squares)
    scale = squares * rest * n / max(answered.any(axis=1).sum(), 1)  # rest variance among the item's respondents
    return np.divide(cross_products, np.sqrt(np.abs(scale)), out=np.zeros(len(n)), where=scale > 1e-9), n
