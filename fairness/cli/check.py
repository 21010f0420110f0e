"""`fairness check`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from textwrap import fill
from typing import Annotated

import typer

lazy from fairness.results.samples import Count
lazy from fairness.study.messages import format_list
lazy from fairness.study.sampling.summary import summarise_form
lazy from fairness.study.scoring.scores import ScoredForm
lazy from fairness.workflow import prepare_build


def check(study: Annotated[Path, typer.Argument(help="The study file.")]) -> None:
    """List every problem with a study and its data, without fitting anything."""
    prepared = prepare_build(study)
    print(prepared.study.title)
    for form in prepared.forms:
        print(*_format_form(form, prepared.study.samples.minimum_reported), sep="\n")
    if prepared.diagnostics:
        print("\nWhat a build would merge, leave out or caution against:")
    for diagnostic in prepared.diagnostics:
        location = " / ".join(filter(None, vars(diagnostic.place).values()))
        text = f"{location}: {diagnostic.text}" if location else diagnostic.text
        print(fill(text, 110, initial_indent="  - ", subsequent_indent="    "))
    print(f"\nNo problems. Next: fairness build {study}")


def _format_form(scored: ScoredForm, minimum_reported: int) -> Iterator[str]:
    form = summarise_form(scored, minimum_reported)
    uses = f"{form.n_models:,} for the models, {form.n_means:,} for the means"
    yield f"\n{form.name or 'Data'}: {form.n:,} people; {uses}"
    yield "  Scales: " + ", ".join(f"{scale.name} ({len(scale.items) or 'no'} items)" for scale in form.scales)
    for comparison in form.comparisons:
        yield f"  {comparison.name}: {_format_counts(comparison.model_groups)}"
        if comparison.means_groups != comparison.model_groups:
            yield f"    for the means: {_format_counts(comparison.means_groups)}"
        if comparison.left_out:
            yield f"    left out: {_format_counts(comparison.left_out)}"
        if ungrouped := scored.coded.comparisons[comparison.name].models.ungrouped_values:
            yield f"    values in no group: {_format_counts(ungrouped)}"


def _format_counts(counts: Iterable[Count]) -> str:
    return format_list((f"{count.label} ({count.n:,})" for count in counts), 100)
