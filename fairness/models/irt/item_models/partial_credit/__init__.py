"""The generalised partial credit model, with Rasch's model and the 3PL as its variants."""
