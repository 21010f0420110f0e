"""Writes the sample study's SIMULATED data: no real person answered these items.

    python sample_data/generate.py

Simulated effects, on each form that has the item; nothing else differs between the groups:

- Gender: at the same trait level, women endorse wor03 and wor06 more (shifts of 0.6 and 0.5 on the latent response).
- Home language: speakers of another language endorse foc04 more and foc09 less (0.45 each way), which cancel.
- Education: no biased item, but a real difference: Focus problems fall by 0.12 SD with each level.

`diagnosis` follows the Focus trait in the same way in every group.
"""

from pathlib import Path

import numpy as np
import pandas as pd

SCALES = {"Focus": ("foc", 10), "Restlessness": ("res", 8), "Worry": ("wor", 7)}
FORMS = {"self_report": (list(SCALES), 2600, 400), "observer": (["Focus", "Restlessness"], 2000, 300)}
CORRELATIONS = np.array([[1, 0.6, 0.45], [0.6, 1, 0.35], [0.45, 0.35, 1]])
REVERSED = {"foc07", "res05"}
BIAS = {
    "wor03": ("gender", "Woman", 0.6),
    "wor06": ("gender", "Woman", 0.5),
    "foc04": ("language", "Other", 0.45),
    "foc09": ("language", "Other", -0.45),
}
MISSING_CODE = 9


def draw_respondents(rng: np.random.Generator, normative_count: int, clinical_count: int) -> pd.DataFrame:
    """Draw demographics from `rng` for `normative_count` + `clinical_count` respondents."""
    row_count = normative_count + clinical_count
    return pd.DataFrame(
        {
            "sample": ["Normative"] * normative_count + ["Clinical"] * clinical_count,
            "gender": rng.choice(["Man", "Woman", "Non-binary"], row_count, p=[0.485, 0.495, 0.02]),
            "age": rng.integers(18, 80, row_count),
            "education": rng.choice([1, 2, 3, 4], row_count, p=[0.14, 0.33, 0.33, 0.2]),
            "country": rng.choice(["US", "Canada"], row_count, p=[0.88, 0.12]),
            "language": rng.choice(["English", "Other"], row_count, p=[0.65, 0.35]),
        }
    )


def draw_responses(rng: np.random.Generator, item: str, trait: np.ndarray, respondents: pd.DataFrame) -> np.ndarray:
    """Draw responses 0-3 to `item` from `rng`, given `trait` and `respondents`. Both arrays are (respondents,)."""
    loading = rng.uniform(0.62, 0.85)
    latent = loading * trait + np.sqrt(1 - loading**2) * rng.normal(size=len(trait))
    if item in BIAS:
        column, group, shift = BIAS[item]
        latent += shift * (respondents[column] == group).to_numpy()
    return np.searchsorted(np.array([-0.4, 0.55, 1.4]) + rng.uniform(-0.35, 0.35), latent)


def draw_form(rng: np.random.Generator, scales: list[str], normative_count: int, clinical_count: int) -> pd.DataFrame:
    """Draw one form from `rng`: demographics, the item responses and T-scores of `scales`, and a diagnosis."""
    data = draw_respondents(rng, normative_count, clinical_count)
    is_normative = (data["sample"] == "Normative").to_numpy()
    traits = rng.normal(size=(len(data), 3)) @ np.linalg.cholesky(CORRELATIONS).T + 1.1 * ~is_normative[:, None]
    traits[:, 0] -= 0.12 * (data["education"] - 2.5)
    for scale, trait in zip(scales, traits.T, strict=False):
        stem, item_count = SCALES[scale]
        raw = np.zeros(len(data))
        for item in (f"{stem}{number:02}" for number in range(1, item_count + 1)):
            responses = draw_responses(rng, item, trait, data)
            raw += responses
            stored = 3 - responses if item in REVERSED else responses
            data[item] = np.where(rng.random(len(data)) < 0.005, MISSING_CODE, stored)
        t_scores = 50 + 10 * (raw - raw[is_normative].mean()) / raw[is_normative].std(ddof=1)
        data[f"{scale.lower()}_t"] = t_scores.round().astype(int)
    for item in ("impair_work", "impair_home"):
        data[item] = draw_responses(rng, item, traits[:, 1], data)
    data["diagnosis"] = np.where(traits[:, 0] + 0.8 * rng.normal(size=len(data)) > 1, "Yes", "No")
    return data


if __name__ == "__main__":
    for number, (name, design) in enumerate(FORMS.items()):
        form = draw_form(np.random.default_rng(number), *design)
        form.to_csv(Path(__file__).with_name(f"simulated_{name}.csv"), index=False, lineterminator="\n")
