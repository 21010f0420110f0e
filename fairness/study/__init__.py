"""Study file and data file to checked, coded samples."""
