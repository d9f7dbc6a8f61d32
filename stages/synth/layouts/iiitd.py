"""IIIT-D: five folds, each a full copy of the images, with 8-bit depth in JPEG."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from stages.datasets.iiitd import FOLDS
from stages.synth.layouts.plan import Sitter, Take, image_file

IMAGES, TRAINING = 11, 4
"""The fewest images that the dataset has of a person, and how many of them train in a fold."""


def takes(sitter: Sitter, count: int | None) -> Iterator[Take]:
    """One person's images, each with its copies in the five folds."""
    count = count or IMAGES
    rng = np.random.default_rng([sitter.seed, sitter.number, 3])
    training = {fold: rng.permutation(count)[: min(TRAINING, count - 1)] for fold in FOLDS}
    for index in range(count):
        sides = {fold: "training" if index in training[fold] else "testing" for fold in FOLDS}
        names = [
            f"fold{fold}/{side}/{sitter.number + 1}/{modality}/{index + 1}.jpg"
            for fold, side in sides.items()
            for modality in ("RGB", "Depth")
        ]
        yield Take(names, partial(_files, sitter, index))


def _files(sitter: Sitter, index: int) -> list[bytes]:
    expression = ("neutral", "neutral", "smile")[index % 3]
    capture = sitter.render(index, yaw=(0, 12, -6, -12, 6)[index % 5], expression=expression)
    x, y = capture.landmarks[2].astype(int)
    around = capture.depth[y - 10 : y + 10, x - 10 : x + 10]
    behind_nose = capture.depth - np.median(around[around > 0])
    grey = np.where(capture.depth > 0, (225 - 0.75 * behind_nose).clip(0, 255), 0)
    return [image_file(".jpg", capture.rgb), image_file(".jpg", grey.astype(np.uint8))] * len(FOLDS)
