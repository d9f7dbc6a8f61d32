"""Models that see depth alone: a face finder and an embedder, both trained on renders."""
