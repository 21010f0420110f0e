"""Worker processes, and the publication of an output directory."""
