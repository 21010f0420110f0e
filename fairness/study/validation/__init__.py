"""Checks of the coded responses that refuse a study."""
