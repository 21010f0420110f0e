"""What a build found: frozen dataclasses, cut-offs and notices, to and from results.json."""
