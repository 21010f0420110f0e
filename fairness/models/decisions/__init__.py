"""Proportions, ROC curves and regressions of a criterion, under any sampling design."""
