"""Bayesian linking of two groups, from item parameter estimates and their covariances alone."""
