"""The work of `extract`: by ready embedders, or by trained checkpoints."""

VERSION = 1
