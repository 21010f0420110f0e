"""The [invariance] table."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from fairness.settings.section import Section

ItemPairs = tuple[tuple[str, str], ...]


class InvarianceSettings(Section):
    """Ordinal multi-group CFA."""

    stop_at_failure: bool = True
    """Stop at the first step that is not upheld; false fits every step."""
    groups: Literal["pairs", "together"] = "pairs"
    """Fit each focal group with the reference, or all groups in one model."""
    families: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Scales that are also fitted jointly, as correlated factors."""
    missing: Literal["pairwise", "listwise"] = "pairwise"
    """Use every answer, or only the people who answered every item of the model."""
    residuals: bool = False
    """Add a fifth step, with equal residual variances."""
    correlated_residuals: dict[str, ItemPairs] = Field(default_factory=dict)
    """By scale or family, pairs of items whose residuals may correlate. A family inherits its scales' pairs."""
    method_factors: dict[str, tuple[Annotated[tuple[str, ...], Field(min_length=3)], ...]] = Field(default_factory=dict)
    """By scale or family, sets of items that share an uncorrelated factor, on which a group difference is bias."""
    adjust: bool = True
    """Adjust a declared structure that fits badly, for invariance and for consensus DIF and DTF."""
    partial: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """By scale or family, items to free in a partial model, instead of a search. A family inherits its scales'."""
    search_share: float = Field(default=1 / 3, ge=0, lt=0.5)
    """The largest share of a scale's items that the search for partial invariance may free; 0 turns it off."""
    min_cfi: float = Field(default=0.90, ge=0, le=1)
    """The CFI that the configural model needs."""
    max_srmr: float = Field(default=0.10, gt=0, le=1)
    """The largest SRMR that the configural model may have."""
    caution_rmsea: float = Field(default=0.10, gt=0, le=1)
    """A configural RMSEA above this draws a caution."""
    max_cfi_fall: float = Field(default=0.01, gt=0, le=1)
    """A larger fall in CFI from one step to the next is meaningful."""
    max_rmsea_rise: float | None = Field(default=None, gt=0, le=1)
    """If given, a larger rise in RMSEA from one step to the next is meaningful too."""
    max_item_effect: float = Field(default=0.35, gt=0)
    """A larger difference on one item, in SDs of its latent response, is meaningful whatever CFI does."""
    alpha: float = Field(default=0.01, gt=0, lt=1)
    """The level at which tests tell misfit from noise."""

    @field_validator("correlated_residuals")
    @classmethod
    def _check_distinct_items(cls, named: dict[str, ItemPairs]) -> dict[str, ItemPairs]:
        for scale, pairs in named.items():
            for first, second in pairs:
                if first == second:
                    raise ValueError(f'a pair under "{scale}" names "{first}" twice; name two different items')
        return named

    def list_named_items(self) -> list[tuple[str, str, str]]:
        """Return (key, scale or family, item) for each item that these settings name."""
        freed = [("partial", scale, item) for scale, items in self.partial.items() for item in items]
        grouped = [
            (key, scale, item)
            for key in ("correlated_residuals", "method_factors")
            for scale, sets in getattr(self, key).items()
            for items in sets
            for item in items
        ]
        return freed + grouped
