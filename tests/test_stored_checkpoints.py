"""Checkpoints of earlier releases, trained on rendered people, must keep giving their outputs."""

import json
from pathlib import Path

import numpy as np
import pytest

from stages.geometry.crop import MARGIN, TEMPLATE, Crop
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.inference import Trained

STORED = sorted((Path(__file__).parent / "stored").glob("*/checkpoints/*.safetensors"))


def rippled_dome():
    """A crop that no change to the renderer or to `align` can alter."""
    y, x = np.mgrid[-1:1:160j, -1:1:160j]
    rgb = 128 + 100 * np.dstack([np.sin(7 * x), np.cos(5 * y), np.sin(9 * x * y)])
    depth = (760 + 150 * (x * x + y * y) + 5 * np.sin(12 * x)) * (np.hypot(x, y) < 0.7)
    images = rgb.astype(np.uint8), depth.astype(np.float32)
    return Crop(*images, TEMPLATE + MARGIN, np.eye(2, 3), None, (680.0, 980.0), True)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_it_gives_what_it_gave(path):
    outputs = Trained(Checkpoint.open(path))([rippled_dome()])
    for channel, before in json.loads(path.with_suffix(".json").read_text()).items():
        assert np.linalg.norm(outputs[channel][0] - before) < 0.02 * np.linalg.norm(before)
