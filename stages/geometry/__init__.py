"""Cameras, warps and depth truncation: pure functions of arrays."""
