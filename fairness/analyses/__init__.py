"""Samples to results with verdicts."""
