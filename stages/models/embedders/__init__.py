"""Models that turn a crop into a vector."""
