"""Detectors, embedders and the runtimes that run them."""
