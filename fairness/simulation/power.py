"""A planning study: how often each of a report's methods finds a given bias."""

from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np

from fairness.analyses.dif.mantel_haenszel import compute_mantel_haenszel
from fairness.analyses.invariance.analysis import analyse_invariance
from fairness.analyses.item_functioning import analyse_item_functioning
from fairness.models.multiple_testing import adjust_p_values
from fairness.results.common import DataTable, Verdict
from fairness.results.dif import DifResult, FittedModelName
from fairness.results.dtf import DtfResult
from fairness.results.metric import ScoreMetric
from fairness.settings.dif import DifSettings, DtfSettings
from fairness.settings.invariance import InvarianceSettings
from fairness.simulation.population import Population, draw_sample
from fairness.simulation.runs import Row, Run
from fairness.simulation.summary import parse_number, summarise_run
from fairness.streams import create_random_stream
from fairness.study.samples import ModelSample

# "invariance", "dif" and "dtf" have the report's settings; the methods of three words choose the anchors otherwise.
METHODS = (
    *("invariance", "dtf", "dif", "mantel_haenszel", "dif aoaa consensus"),
    *("dif aoaa nonsig_max_a", "dif aoaa min_chisq", "dif aoaa robust", "dif aata nonsig_max_a", "dif aata min_chisq"),
)
VERDICTS = {"found": "not_supported", "inconclusive": "inconclusive", "cleared": "supported"}


@dataclass(frozen=True)
class Item:
    name: str
    slope: float
    locations: tuple[float, ...]
    asymptote: float = 0.0


@dataclass(frozen=True)
class Bias:
    """In the focal group."""

    items: tuple[str, ...]
    shift: float  # of the locations, in the reference group's SDs; positive makes high responses rarer
    slope_ratio: float = 1.0


@dataclass(frozen=True)
class PowerStudy:
    scale: str
    items: tuple[Item, ...]
    bias: Bias
    sizes: tuple[int, int]  # reference, focal
    focal_mean: float
    focal_sd: float
    invariance: InvarianceSettings
    dif: DifSettings
    dtf: DtfSettings
    cuts: tuple[float, ...]  # as T-scores
    seed: int
    methods: tuple[str, ...] = METHODS
    model: FittedModelName = "graded"
    guessing: float | None = None  # fixed in the fitted model

    columns: ClassVar[tuple[str, ...]] = ("verdict", "power", "flagged", "type_1")

    def run_replication(self, replication: int) -> list[Row]:
        """Return a row for each method, on the data of `replication`."""
        rng = create_random_stream(self.seed, "power", replication)
        sample, _ = draw_sample(
            *self._build_populations(), rng, [item.name for item in self.items], self.scale, ScoreMetric(cuts=self.cuts)
        )
        sample = replace(sample, model=self.model, guessing=self.guessing)
        seed = int(rng.integers(2**32))

        @cache
        def analyse_irt(screen: str = "", criterion: str = "") -> tuple[DifResult, list[DtfResult]]:
            changes: dict[str, object] = {"screen": screen, "criterion": criterion, "anchors": {}} if screen else {}
            if screen and "consensus" in (criterion, self.dif.criterion) and criterion != self.dif.criterion:
                changes |= {"share": DifSettings.model_validate({"criterion": criterion}).share, "count": None}
            settings = self.dif.model_copy(update=changes)
            dtf = self.dtf if "dtf" in self.methods and not screen else None
            difs, dtfs = analyse_item_functioning(sample, settings, dtf, seed, self.invariance.adjust)
            return difs[0], dtfs

        def run_method(method: str, *anchoring: str) -> Row:
            if method == "invariance":
                return {"verdict": analyse_invariance([sample], self.invariance)[0].verdict}
            if method == "dtf":
                return {"verdict": analyse_irt()[1][0].verdict}
            if method == "mantel_haenszel":
                return self._run_mantel_haenszel(sample)
            result = analyse_irt(*anchoring)[0]
            significant, flagged = ({item.item for item in items} for items in (result.significant, result.flagged))
            return self._compute_rates(result.verdict, significant, flagged)

        return [run_method(*method.split()) for method in self.methods]

    def _build_populations(self) -> tuple[Population, Population]:
        slopes = np.array([item.slope for item in self.items])
        locations = np.full((len(slopes), max(len(item.locations) for item in self.items)), np.nan)
        for row, item in zip(locations, self.items, strict=True):
            row[: len(item.locations)] = item.locations
        biased = np.array([item.name in self.bias.items for item in self.items])
        focal_slopes = slopes * np.where(biased, self.bias.slope_ratio, 1)
        focal_locations = locations + (self.bias.shift * biased * np.sign(slopes))[:, None]
        asymptotes = np.array([item.asymptote for item in self.items])
        reference = Population(self.sizes[0], slopes, locations, model=self.model, asymptotes=asymptotes)
        focal = replace(reference, size=self.sizes[1], slopes=focal_slopes, locations=focal_locations)
        return reference, replace(focal, mean=self.focal_mean, sd=self.focal_sd)

    def _run_mantel_haenszel(self, sample: ModelSample) -> Row:
        """Adjusted like the other item tests. Flagged means significant and of ETS class B or C."""
        if sample.skip_reason:
            return {"verdict": "not_testable"}
        tests = compute_mantel_haenszel(sample, 1, self.dif.mh_refinement)
        p = adjust_p_values(np.array([test.test.p if test else np.nan for test in tests]), self.dif.adjust)
        classes = {sample.items[i]: test.ets_class for i, test in enumerate(tests) if test and p[i] < self.dif.alpha}
        flagged = {item for item, ets_class in classes.items() if ets_class != "A"}
        return self._compute_rates("not_supported" if flagged else "supported", set(classes), flagged)

    def _compute_rates(self, verdict: Verdict, significant: set[str], flagged: set[str]) -> Row:
        biased = set(self.bias.items)
        others = {item.name for item in self.items} - biased
        rates = {"power": (significant, biased), "flagged": (flagged, biased), "type_1": (significant, others)}
        return {"verdict": verdict} | {
            name: len(detected & population) / len(population)
            for name, (detected, population) in rates.items()
            if population
        }


def build_power_table(run: Run) -> DataTable:
    """Return each method's rates over the replications of `run`."""
    return summarise_run(run, _get_measures, ("failed",))


def _get_measures(row: dict[str, str]) -> dict[str, float | None]:
    measures: dict[str, float | None] = {name: row["verdict"] == verdict for name, verdict in VERDICTS.items()}
    measures |= {name: parse_number(row[name]) for name in ("power", "flagged", "type_1")}
    return measures | {"failed": row["verdict"] == "not_testable"}
