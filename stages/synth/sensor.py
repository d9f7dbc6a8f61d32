"""What depth cameras do to a true surface: blur, bias, noise, steps and holes."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

BASELINE_MM = 75.0
"""From projector to camera, in a structured-light sensor."""


@dataclass(frozen=True)
class Sensor:
    """A depth camera. The default is like a first-generation Kinect."""

    kind: Literal["structured", "tof", "ideal"] = "structured"
    focal: float = 575.0
    """Its own focal length in pixels: a finer image gets enlarged depth pixels."""
    noise: float = 1.0
    """Standard deviation in mm, on skin that faces the camera at 1 m."""
    blur: float = 1.2
    """In its own pixels."""
    step: float = 2.85
    """Between depth values, in mm: at 1 m for structured light, everywhere for time of flight."""
    holes: float = 1.0
    """How readily weak returns are lost; 0 loses none."""
    scatter: float = 1.0
    """Time of flight only: the strength of light that arrives late, by a detour."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Sensor":
        """A structured-light or time-of-flight camera, from good to poor."""
        noise, holes = rng.uniform(0.4, 1.9), rng.uniform(0.05, 1.5)
        if rng.random() < 0.35:
            focal, blur, step = rng.uniform((420, 0.7, 0.5), (650, 2.2, 3.5))
            return cls("structured", focal, 0.7 * noise, blur, step, holes)
        focal, blur, scatter = rng.uniform((330, 0.35, 0), (450, 0.95, 2))
        return cls("tof", focal, noise, blur, rng.choice([1, 1, 1, 4, 8, 8, 10]), holes, scatter)

    def measure(
        self, depth: np.ndarray, infrared: np.ndarray, focal: float, rng: np.random.Generator
    ) -> np.ndarray:
        """The uint16 mm reported for true depth and infrared reflectance seen at `focal`."""
        if self.kind == "ideal":
            return depth.round().astype(np.uint16)
        height, width = depth.shape
        if focal > 1.3 * self.focal:
            own = (
                max(round(width * self.focal / focal), 1),
                max(round(height * self.focal / focal), 1),
            )
            depth, infrared = _resized(depth, own), _resized(infrared, own)
            return _resized(self.measure(depth, infrared, self.focal, rng), (width, height))
        sense = self._time_of_flight if self.kind == "tof" else self._structured_light
        measured, kept = sense(depth, infrared, focal, rng)
        return np.where(kept, measured.clip(0, 65535).round(), 0).astype(np.uint16)

    def _time_of_flight(
        self, depth: np.ndarray, infrared: np.ndarray, focal: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        facing = _facing(depth, focal)
        returned = infrared / 0.6 * facing * (1000 / np.maximum(depth, 300)) ** 2 * (depth > 0)
        # A pixel reports the mean of what it sees, weighted by brightness: flying pixels.
        signal = _blurred(returned, self.blur) + 1e-6
        measured = _blurred(returned * depth, self.blur) / signal
        # Hollows are lit again by their walls, and dim parts by glare from bright ones.
        reach = rng.uniform(3, 7) * focal / 365
        around = _blurred(returned * depth, reach) / (_blurred(returned, reach) + 1e-6)
        hollow = np.clip(measured - around, -8, 15)
        late = rng.normal(0.04, 0.1) * hollow + rng.normal(1.5, 2.5) * (1 - facing)
        late += rng.normal(1, 2) * (0.6 - infrared) + 0.4 * _speckle(depth.shape, 10, rng)
        # Stray light from the room drags faint pixels back, which gives outlines a skirt.
        late += rng.exponential(1.2) * np.minimum(1e6 / (measured * measured * signal + 1) - 1, 25)
        spread = self.noise * np.minimum(0.35 + 0.65 / signal ** rng.uniform(0.35, 0.65), 14)
        measured += self.scatter * late + spread * _speckle(depth.shape, rng.uniform(0, 0.95), rng)
        kept = signal > 0.035 * self.holes * np.exp(0.6 * _speckle(depth.shape, 0, rng)) + 1e-3
        return _stepped(measured, self.step, rng), kept

    def _structured_light(
        self, depth: np.ndarray, infrared: np.ndarray, focal: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        # Matching windows of dots makes outlines ragged and rounds off small features.
        rows, columns = np.indices(depth.shape, np.float32)
        columns += 0.6 * _speckle(depth.shape, 1.5, rng)
        rows += 0.6 * _speckle(depth.shape, 1.5, rng)
        ragged = cv2.remap(depth, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        smooth = _blurred(ragged, self.blur)
        disparity = 1e6 / np.maximum(np.where(np.abs(smooth - ragged) < 8, smooth, ragged), 1)
        signal = _blurred(infrared / 0.6 * _facing(depth, focal), 1)
        spread = self.noise * np.minimum(0.6 + 0.4 / np.sqrt(signal + 1e-6), 3)
        noisy = disparity + spread * _speckle(depth.shape, 1 + self.blur / 2, rng)
        kept = (ragged > 0) & (
            signal >= 0.07 * self.holes * np.exp(0.6 * _speckle(depth.shape, 2, rng))
        )
        if self.holes:
            # The projector cannot light what lies behind something else along its own row.
            lit_by = columns + np.where(ragged > 0, disparity, 0) * (focal * BASELINE_MM / 1e6)
            kept &= lit_by > np.maximum.accumulate(lit_by, axis=1) - 1.5
        return 1e6 / np.maximum(_stepped(noisy, self.step, rng), 1), kept


def _facing(depth: np.ndarray, focal: float) -> np.ndarray:
    """The cosine between the surface's normal and the camera's axis."""
    slope = cv2.magnitude(*(cv2.Sobel(depth, -1, x, 1 - x, ksize=1) for x in (1, 0)))
    slope *= focal / 2 / np.maximum(depth, 1)
    return np.maximum(1 / np.sqrt(1 + slope * slope), 0.12)


def _stepped(values: np.ndarray, step: float, rng: np.random.Generator) -> np.ndarray:
    if not step:
        return values
    phase = rng.random()
    return (np.round(values / float(step) + phase) - phase) * float(step)


def _blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma) if sigma else image


def _resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _speckle(shape: tuple[int, ...], grain: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of unit variance whose grains are about `grain` pixels in radius."""
    if grain < 1:
        noise = _blurred(rng.standard_normal(shape, np.float32), grain)
    else:
        coarse = rng.standard_normal([int(side / grain / 2) + 2 for side in shape], np.float32)
        noise = cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
    return noise / (float(noise.std()) or 1.0)
