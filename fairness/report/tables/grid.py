"""The page that shows everything: scales by comparisons, with each method's verdict."""

from fairness.analyses import findings
from fairness.analyses.registry import ANALYSES
from fairness.report.numbers import DASH
from fairness.report.sections import group_by
from fairness.report.table import Block, Column, Table, create_stub_column
from fairness.report.wording import Words
from fairness.results.study import Results

MAXIMUM_WIDE_HEADINGS = 3  # with more comparisons, shorter headings keep the grid in one piece


def build_overview_table(results: Results, words: Words) -> Table:
    """Return the grid of every outcome in `results`, labelled by `words`."""
    rows = findings.build_grid(results)
    methods = [analysis.name for analysis in ANALYSES if any(row.outcomes[analysis.name] for row in rows)]
    pairs = [(comparison, method) for comparison in results.study.comparisons for method in methods]
    brief = len(results.study.comparisons) > 1
    outcomes = {(row.form, row.scale, row.comparison): row.outcomes for row in rows}

    def format_cell(form: str, scale: str, comparison: str, method: str) -> str:
        outcome = outcomes.get((form, scale, comparison), findings.Outcomes()).get(method)
        return words.status(method, outcome, brief) if outcome else DASH

    blocks = [
        Block(
            form,
            [
                [scale, *(format_cell(form, scale, *pair) for pair in pairs)]
                for scale in group_by(form_rows, lambda r: r.scale)
            ],
        )
        for form, form_rows in group_by(rows, lambda row: row.form).items()
    ]
    headings = words["methods" if len(results.study.comparisons) <= MAXIMUM_WIDE_HEADINGS else "narrow_methods"]
    columns = [Column(headings[method], "centre", comparison) for comparison, method in pairs]
    return Table([create_stub_column("Scale"), *columns], blocks)
