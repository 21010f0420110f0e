"""Simulated studies, analysed by the code that builds reports."""
