"""The graded response model, which is the 2PL for binary items."""
