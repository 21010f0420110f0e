"""A data file to the draft study file that `fairness init` writes."""
