"""Arrays to fitted models: no names, no pandas, no verdicts."""
