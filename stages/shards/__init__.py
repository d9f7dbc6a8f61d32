"""Shards and sets on disk: the only code that knows HDF5, and the runner that maps over it."""
