"""Differential test functioning, from the anchored model of DIF."""

from fairness.analyses import dif
from fairness.analyses.base import Analysis
from fairness.results.dtf import build_dtf_tables

ANALYSIS = Analysis(
    name="dtf",
    heading="DTF",
    runner=dif.ANALYSIS.runner,
    build_tables=build_dtf_tables,
    summary_labels={"supported": "negligible", "not_supported": "MEANINGFUL"},
    main_figures={"ETSSD": ("etssd", "value")},
    r_packages=("mirt",),
)
