"""Replays a report and compares: with our engine, with R or semopy, or with another report."""
