"""The verdicts of a build, in a few lines."""

from collections.abc import Iterable, Iterator

from fairness.analyses.base import Analysis
from fairness.analyses.findings import Outcomes, build_grid, get_comparison_outcomes
from fairness.analyses.registry import ANALYSES
from fairness.results.study import Results
from fairness.study.messages import format_list

CONCLUSIONS = {
    "scores_affected": "bias that affects scores",
    "prediction_differs": "equal scores predict different outcomes",
    "items_differ": "some items work differently",
    "within_chance": "isolated findings, which chance could give among so many tests",
    "inconclusive": "inconclusive",
    "partly_tested": "only partly tested",
    "not_testable": "could not be tested",
    "no_bias_found": "no evidence of bias",
    "not_examined": "bias was not examined",
}


def format_summary(results: Results) -> Iterator[str]:
    """Yield the lines that give each comparison's conclusion and each scale's outcomes in `results`."""
    rows = build_grid(results)
    names = [f"{row.scale} ({row.form})" if row.form else row.scale for row in rows]
    analyses = [analysis for analysis in ANALYSES if analysis.name in results.study.analyses]
    width = max(map(len, names), default=0)

    def format_row(name: str, cells: Iterable[str]) -> str:
        return f"  {name:{width}}  {''.join(f'{cell:15}' for cell in cells)}".rstrip()

    for comparison, outcomes in get_comparison_outcomes(results).items():
        forms = [form.name for form in results.forms if any(each.name == comparison for each in form.comparisons)]
        scope = f" ({format_list(forms)} only)" * (len(forms) < len(results.forms))
        yield f"{comparison}{scope}: {CONCLUSIONS[outcomes.conclusion]}"
        yield format_row("", (analysis.heading for analysis in analyses))
        for name, row in zip(names, rows, strict=True):
            if row.comparison == comparison:
                yield format_row(name, _label_outcomes(row.outcomes, analyses))
        yield from _format_standalone(results, comparison)
        yield ""
    if results.notices:
        prominent_count = sum(diagnostic.prominent for diagnostic in results.notices)
        verb = "bears" if prominent_count == 1 else "bear"
        yield f"Notices: {len(results.notices):,}, of which {prominent_count:,} {verb} on a verdict."


def _label_outcomes(outcomes: Outcomes, analyses: Iterable[Analysis]) -> Iterator[str]:
    for analysis in analyses:
        outcome = outcomes[analysis.name] or "-"
        yield analysis.summary_labels.get(outcome, outcome.replace("_", " "))


def _format_standalone(results: Results, comparison: str) -> Iterator[str]:
    items = [item for means in results.means if means.place.comparison == comparison for item in means.standalone]
    if differing := dict.fromkeys(item.item for item in items if item.verdict == "difference"):
        yield f"  Stand-alone items, not tested for bias, on which the groups differ: {format_list(differing)}"
