"""Multiple-group item response models, fitted by marginal maximum likelihood."""
