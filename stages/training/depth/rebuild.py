"""Renders the training data and trains the depth models, from a face model to their files."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from stages.core.parallel import map_ordered
from stages.models.depth import weights
from stages.models.depth.chart import COLUMNS, ROWS, MeanFace
from stages.models.depth.networks import SpotNet
from stages.models.depth.patches import CLOSE, WIDE
from stages.models.depth.storage import save_network
from stages.synth import FaceModel
from stages.synth.procedural import procedural_model
from stages.training.depth.face_shapes import person_shapes
from stages.training.depth.height_maps import person_height_maps
from stages.training.depth.learning import train_embedder, train_finder, train_shape_net
from stages.training.depth.patches import person_patches
from stages.training.depth.template import build_template, shape_axes

log = logging.getLogger(__name__)

PEOPLE_PER_FILE = 500
MESH_MM = 4.0
SHAPE_STEPS = 4000
Arrays = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Rebuild:
    """One recipe, whose defaults are the shipped models'.

    Attributes:
        out: Gets the models. Renders are kept in `out/renders`, and a later run reuses them.
        effort: Multiplies the numbers of people and of training steps.
    """

    model: FaceModel
    out: Path
    effort: float = 1.0
    seed: int = 5
    workers: int = 1

    def finder(self) -> None:
        """Write the face finder's two networks."""

        def render(number: int) -> Arrays:
            examples = person_patches(number, self.seed + 1, self._coarse)
            return (*_columns(examples[WIDE], WIDE.side), *_columns(examples[CLOSE], CLOSE.side))

        wide, wide_truth, close, close_truth = self._rendered("patches", 4000, render)
        for name, network, patches, truth, steps in (
            (weights.WIDE_FINDER, (WIDE.side, (12, 24, 48)), wide, wide_truth, 3000),
            (weights.CLOSE_FINDER, (CLOSE.side, (16, 32, 64)), close, close_truth, 4000),
        ):
            with _seeded(self.seed):
                trained = train_finder(
                    SpotNet(*network), patches, truth, round(steps * self.effort)
                )
            save_network(trained, patches.shape[1:], self.out / name)

    def embedder(self) -> None:
        """Write the embedder and its template."""
        images, codes = self.height_maps()
        shapes = codes @ shape_axes(self.model, self._template)
        with _seeded(self.seed):
            network = train_embedder(images, shapes, self._template, round(6000 * self.effort))
        save_network(network, (2, ROWS, COLUMNS), self.out / weights.EMBEDDER)
        cells, landmarks = self._template
        np.savez_compressed(self.out / weights.TEMPLATE, cells=cells, landmarks=landmarks)

    def head_check(self) -> None:
        """Write the network that tells a live face's shape from anything else."""
        images, classes = self.face_shapes()
        with _seeded(self.seed):
            network = train_shape_net(images, classes, round(SHAPE_STEPS * self.effort))
        save_network(network, (2, ROWS, COLUMNS), self.out / weights.HEAD_CHECK)

    def face_shapes(self) -> Arrays:
        """The head check's training data. Every fourth person has the built-in head."""
        built_in = procedural_model().coarser(3.0)

        def render(number: int) -> Arrays:
            model = self._coarse if number % 4 else built_in
            return person_shapes(number, self.seed + 2, model, self._template)

        return self._rendered("shapes", 8000, render)

    def height_maps(self) -> Arrays:
        """The embedder's training data: each person's height maps, and their code."""

        def render(number: int) -> Arrays:
            images, code = person_height_maps(number, self.seed, self._coarse, self._template)
            return images[None], code[None]

        return self._rendered("height-maps", 12500, render)

    @cached_property
    def _coarse(self) -> FaceModel:
        return self.model.coarser(MESH_MM)

    @cached_property
    def _template(self) -> MeanFace:
        return build_template(self.model)

    def _rendered(self, name: str, people: int, render: Callable[[int], Arrays]) -> Arrays:
        people = max(round(people * self.effort), 32)
        (self.out / "renders").mkdir(parents=True, exist_ok=True)
        parts = []
        for start in range(0, people, PEOPLE_PER_FILE):
            numbers = range(start, min(start + PEOPLE_PER_FILE, people))
            file = self.out / "renders" / f"{name}-{self.seed}-{start}-{numbers.stop}.npz"
            if not file.exists():
                rendered = zip(*map_ordered(render, numbers, self.workers), strict=True)
                np.savez(file.with_name(f"{name}.npz"), *map(np.concatenate, rendered))
                file.with_name(f"{name}.npz").replace(file)
                log.info("%s: rendered %d of %d people", name, numbers.stop, people)
            with np.load(file, allow_pickle=False) as stored:
                parts.append(list(stored.values()))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def _columns(examples: list[tuple[np.ndarray, np.ndarray]], side: int) -> Arrays:
    patches = np.array([patch for patch, _ in examples], np.int8).reshape(-1, side, side)
    return patches, np.array([truth for _, truth in examples], np.float32).reshape(-1, 11)
