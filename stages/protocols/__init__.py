"""Protocols: which captures train, which are enrolled, and which are probes."""
