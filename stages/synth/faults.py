"""What poor light, optics and clothing do to the colour picture of a face."""

from collections.abc import Callable

import cv2
import numpy as np

Fault = Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]
"""From float RGB and its five landmarks to the spoilt picture, at a random strength."""


def spoil(
    rgb: np.ndarray, landmarks: np.ndarray, fault: str, rng: np.random.Generator
) -> np.ndarray:
    """A uint8 picture with one of FAULTS."""
    spoilt = FAULTS[fault](rgb.astype(np.float32), landmarks, rng)
    return np.rint(spoilt).clip(0, 255).astype(np.uint8)


def _dim(rgb: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    x, y = landmarks.mean(axis=0).astype(int).clip(4, np.array(rgb.shape[1::-1]) - 1)
    level = np.exp(rng.uniform(np.log(4), np.log(35)))
    dark = rgb * (level / max(rgb[y - 4 : y + 5, x - 4 : x + 5].mean(), 1))
    grain = rng.standard_normal((*rgb.shape[:2], rng.choice([1, 3])))
    return dark + grain * np.sqrt(rng.uniform(0.1, 0.6) * dark + rng.uniform(0.5, 3) ** 2)


def _blur(rgb: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.03, 0.16) * _span(landmarks))


def _glare(rgb: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rgb * rng.uniform(1.5, 3.5) + rng.uniform(0, 70)


def _mask(rgb: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    eyes, mouth = landmarks[:2].mean(axis=0), landmarks[3:].mean(axis=0)
    centre = eyes + (mouth - eyes) * rng.uniform(0.9, 1.1)
    axes = _span(landmarks) * rng.uniform((1.6, 1.25), (2.1, 1.6))
    colours = (160, 205, 235), (235, 235, 235), (25, 25, 30), rng.uniform(40, 220, 3).tolist()
    return cv2.ellipse(rgb, (centre.tolist(), axes.tolist(), 0), colours[rng.integers(4)], -1)


def _infrared(rgb: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Grey, with pale skin, and often what a filter leaves of a projector's dots."""
    grey = 255 * (rgb[..., 0] / 255) ** rng.uniform(0.5, 0.9)
    dots = cv2.GaussianBlur((rng.random(grey.shape) < 0.03).astype(np.float32), (0, 0), 1.2)
    return np.dstack([grey * (0.8 + rng.choice([0, 1, 2]) * dots)] * 3)


def _blank(rgb: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(5, 255) + rng.choice([0, 3]) * rng.standard_normal(rgb.shape)


def _span(landmarks: np.ndarray) -> float:
    """From the eyes to the mouth, in pixels."""
    return float(np.linalg.norm(landmarks[:2].mean(axis=0) - landmarks[3:].mean(axis=0)))


FAULTS: dict[str, Fault] = {
    "none": lambda rgb, landmarks, rng: rgb,
    "dim": _dim,
    "blur": _blur,
    "glare": _glare,
    "mask": _mask,
    "infrared": _infrared,
    "blank": _blank,
}
