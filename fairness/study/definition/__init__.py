"""The study file: its parsing, its item lists, and the checks that need no data."""
