"""A scored form to the sample of each analysis."""
