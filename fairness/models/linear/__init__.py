"""ANOVA and ANCOVA from arrays."""
