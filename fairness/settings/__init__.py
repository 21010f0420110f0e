"""What a study file can say, with every default."""
