"""Scores, metrics and fusion rules: pure functions of arrays. NaN is a failed comparison."""
