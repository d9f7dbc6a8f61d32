"""How much of a modality's power to tell people apart is left in a capture of a given quality.

The costs of each defect are fitted on renders, by examples/calibrate_fusion.py.
"""

from collections.abc import Mapping

import numpy as np

COSTS = {
    "rgb": {"dark": 0.44, "blurred": 0.52, "far": 0.1, "turned": 0.17},
    "depth": {"holes": 0.49, "far": 0.14, "turned": 0.0},
}


def defects(quality: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The size of each defect that the `quality/` columns tell of: 0 if none, or not measured."""
    scales = {
        "dark": ("light", lambda grey: np.log(60 / np.maximum(grey, 1))),
        "blurred": ("blur", lambda blur: np.log(np.maximum(blur, 4) / 4)),
        "holes": ("holes", lambda share: share),
        "far": ("distance", lambda mm: np.log(np.maximum(mm, 800) / 800)),
        "turned": ("pose", lambda degrees: (degrees / 45) ** 2),
    }
    return {
        name: np.fmax(scale(quality[f"quality/{column}"]), 0)
        for name, (column, scale) in scales.items()
        if f"quality/{column}" in quality
    }


def reliability(modality: str, quality: Mapping[str, np.ndarray]) -> np.ndarray | float:
    """From 0 to 1 for each capture; just 1 if nothing is known of the modality or the captures."""
    sizes, costs = defects(quality), COSTS.get(modality, {})
    return np.exp(-sum(cost * sizes[name] for name, cost in costs.items() if name in sizes))
