"""The work of `extract`: by ready embedders, or by trained checkpoints."""

VERSION = 4
DEPTH_TEMPLATE = "depth_template"
"""The role, among a step's weights, of the mean face that depth is fitted to."""
