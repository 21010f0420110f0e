"""Coded responses to raw scores and reported scores."""
