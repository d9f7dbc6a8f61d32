"""What a run leaves beside its checkpoint while it trains: its curve, and a state to resume."""

import csv
import logging
import time
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import torch

from stages.core.files import replacing
from stages.errors import ModelError
from stages.models.networks.tensors import damaged, load_tensors, read_about, save_tensors
from stages.training.loop import Loop, Progress

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 2.0
SECONDS_BETWEEN_LINES = 10.0
_MOST_TIME_SAVING = 0.02
_WEIGHTS_SAVED_IN_A_SECOND = 2e7  # With the optimiser's state. It only sets the first save's time.


class Countdown:
    """Says now and then how far some work has come, and how long the rest will take."""

    def __init__(self, total: int, done: int = 0) -> None:
        self._total, self._done, self._since = total, done, time.monotonic()

    def due(self, done: int) -> str:
        """Such as `93 of 350, about 3 minutes left`, by the latest pace; or else ''."""
        spent = time.monotonic() - self._since
        if spent < SECONDS_BETWEEN_LINES or not self._done < done < self._total:
            return ""
        left = spent / (done - self._done) * (self._total - done)
        self._done, self._since = done, self._since + spent
        return f"{done} of {self._total}, about {duration(left)} left"


class Journal:
    """Saves a loop's state every few seconds, or less often if saving is slow."""

    def __init__(self, loop: Loop, checkpoint: Path) -> None:
        self._loop = loop
        self._state, self._curve = (checkpoint.with_suffix(s) for s in (".resume", ".curve.csv"))
        self._epochs_written = 0
        weights = sum(one.numel() for one in loop.network.parameters())
        self._next_save = time.monotonic() + _pause_after(weights / _WEIGHTS_SAVED_IN_A_SECOND)
        self._countdown = Countdown(loop.total_steps)

    def resume(self) -> None:
        """Put the loop where an interrupted run left off. A damaged state is as good as none."""
        if not self._state.exists():
            return
        try:
            if (about := read_about(self._state)) is None:
                raise damaged(self._state)
            arrays = load_tensors(self._state, about)
        except ModelError:
            log.warning("%s is damaged, so training starts again", self._state)
            return
        groups: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        for name, array in arrays.items():
            group, _, rest = name.partition("/")
            groups[group][rest] = torch.tensor(array)
        loop = self._loop
        loop.network.load_state_dict(groups.pop("network"))
        loop.best_weights = groups.pop("best", {})
        moments = {int(index): state for index, state in groups.items()}
        loop.optimiser.load_state_dict(loop.optimiser.state_dict() | {"state": moments})
        loop.scaler.load_state_dict(about["scaler"])
        loop.progress = Progress(**about["progress"])
        self._countdown = Countdown(loop.total_steps, loop.progress.step)

    def update(self) -> None:
        """Write whatever is due."""
        progress, now = self._loop.progress, time.monotonic()
        if left := self._countdown.due(progress.step):
            last = f"; {describe_epoch(progress.curve[-1])}" if progress.curve else ""
            log.info("step %s%s", left, last)
        if now >= self._next_save:
            self.write_curve()
            self._save()
            self._next_save = now + _pause_after(time.monotonic() - now)

    def write_curve(self) -> None:
        """One line of CSV for each finished epoch."""
        curve = self._loop.progress.curve
        if len(curve) > self._epochs_written:
            with replacing(self._curve) as partial, partial.open("w", newline="") as file:
                writer = csv.DictWriter(file, list(curve[0]))
                writer.writeheader()
                writer.writerows(curve)
            self._epochs_written = len(curve)

    def discard_state(self) -> None:
        """Call this once the checkpoint is whole."""
        self._state.unlink(missing_ok=True)

    def _save(self) -> None:
        loop = self._loop
        groups = {"network": loop.network.state_dict(), "best": loop.best_weights}
        arrays = {
            f"{group}/{name}": tensor.cpu().numpy()
            for group, tensors in (groups | loop.optimiser.state_dict()["state"]).items()
            for name, tensor in tensors.items()
        }
        about = {"progress": asdict(loop.progress), "scaler": loop.scaler.state_dict()}
        save_tensors(self._state, arrays, about)


def _pause_after(saving: float) -> float:
    """The seconds from one save to the next, if one takes this long."""
    return max(SECONDS_BETWEEN_SAVES, saving / _MOST_TIME_SAVING)


def duration(seconds: float) -> str:
    """A rough length of time, for people."""
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"


def describe_epoch(entry: dict[str, float]) -> str:
    """An entry of the curve, for people."""
    text = f"epoch {entry['epoch']}: loss {entry['loss']:.3f}, accuracy {entry['accuracy']:.1%}"
    if "validation_loss" in entry:
        text += f"; held out: {entry['validation_loss']:.3f}, {entry['validation_accuracy']:.1%}"
    return text
