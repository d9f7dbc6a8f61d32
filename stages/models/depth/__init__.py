"""Models that see depth alone: a face finder, a head check and an embedder, trained on renders."""
