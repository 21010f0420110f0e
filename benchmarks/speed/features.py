"""CPU seconds and peak memory of each feature and command, at one and at ten times the size. Not on Windows.

python benchmarks/speed/features.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from commands import format_toml
from designs import Design, print_heading, print_row
from release import measure_process

BASE_COUNT, ITEM_COUNT = 2000, 18
FACETS = {f"F{start}": [f"s0_{index}" for index in range(start, start + 6)] for start in (0, 6, 12)}
CRITERIA = {"Outcome": {"column": "outcome"}, "Passed": {"column": "passed", "positive": [1], "negative": [0]}}
# name -> (categories, keys of the scale, keys of [data], other keys)
FEATURES = {
    "Rating scale": (4, {}, {}, {}),
    "Partial credit": (4, {"model": "partial_credit"}, {}, {}),
    "Rasch": (2, {"model": "rasch"}, {}, {}),
    "3PL": (2, {"model": "3pl"}, {}, {}),
    "Facets": (4, {"facets": FACETS}, {}, {}),
    "Weights and clusters": (4, {}, {"weight": "weight", "cluster": "school"}, {}),
    "Impact and prediction": (4, {"cuts": [55]}, {}, {"criteria": CRITERIA}),
}
API_CALL = "import sys, fairness; fairness.analyse(sys.argv[1], jobs=1)"


def write_feature_study(directory, feature, respondent_count, group_count=2):
    """Write a study of `feature` with `respondent_count` people in `group_count` groups; return its path."""
    category_count, scale_keys, data_keys, other_keys = FEATURES[feature]
    design, rng = Design((ITEM_COUNT,), category_count, respondent_count, seed=7), np.random.default_rng(7)
    data = design.data()
    outcome = data.filter(like="s0_").mean(axis=1).astype(float) + rng.normal(0, 0.5, len(data))
    data = data.assign(outcome=outcome, passed=(outcome > outcome.median()).astype(int))
    data = data.assign(weight=rng.lognormal(0, 0.4, len(data)), school=data.index // 25)
    if group_count > 2:
        data["group"] = rng.choice(["Ref", *(f"Foc{index}" for index in range(1, group_count))], len(data))
    data.to_csv(directory / "data.csv", index=False)
    keys = design.study(data={"file": "data.csv", **data_keys}, **other_keys)
    keys["scales"]["S0"] |= scale_keys
    (directory / "study.toml").write_text("".join(f"{name} = {format_toml(value)}\n" for name, value in keys.items()))
    return directory / "study.toml"


def measure_build(study):
    """Return the seconds and MB of a build of `study` with CSV tables."""
    return measure_process(
        ["-m", "fairness", "build", study, "--out", study.parent / "out", "--format", "csv", "--jobs", "1"]
    )


def measure_commands(study):
    """Return the seconds and MB of each other command on `study`, which has been built."""
    report = study.parent / "out"
    commands = {
        "init": ["init", study.parent / "data.csv", "--out", study.parent / "draft.toml"],
        "check": ["check", study],
        "audit": ["audit", report, "--study", study, "--jobs", "1"],
        "diff": ["diff", report, report],
        **{f"render {name}": ["render", report, "--format", name] for name in ("xlsx", "docx", "pdf")},
    }
    return {name: measure_process(["-m", "fairness", *command]) for name, command in commands.items()}


def measure_study(feature, respondent_count, group_count=2):
    """Return, by task, the seconds and MB on a study of `feature` with `respondent_count` and `group_count`."""
    with TemporaryDirectory() as temporary:
        study = write_feature_study(Path(temporary), feature, respondent_count, group_count)
        costs = {feature: measure_build(study), f"{feature}, in Python": measure_process(["-c", API_CALL, study])}
        return costs | (measure_commands(study) if feature == "Rating scale" else {})


if __name__ == "__main__":
    print_heading("Task", "Seconds", "MB", "Ten times the people", "MB", "And the groups", "MB")
    for feature in FEATURES:
        sizes = [(BASE_COUNT, 2), (10 * BASE_COUNT, 2), (10 * BASE_COUNT, 20)][: 2 + (feature == "Rating scale")]
        costs = [measure_study(feature, *size) for size in sizes]
        for task in costs[0]:
            print_row(task, *(value for by_task in costs for value in by_task[task]))
