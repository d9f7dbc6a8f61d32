"""Protocols: which captures train, which are enrolled, and which are probes."""

from dataclasses import dataclass

import numpy as np

from stages.errors import RgbdError, UsageError
from stages.shards.table import Table


@dataclass(frozen=True)
class Split:
    """One test of a protocol, as indices into the rows that it was given.

    Attributes:
        train: Rows that a model may learn from; often the gallery's own.
        gallery: Rows that are enrolled.
        probes: Rows that are tested; never among the other two.
        conditions: For each probe, a label by which metrics are broken down, or ''.
        fold: The fold's number, in a protocol that has folds.
        part: The test's name, in a protocol that reports several and their mean.
        partial: How the data falls short of what the protocol expects, or ''.
    """

    train: np.ndarray
    gallery: np.ndarray
    probes: np.ndarray
    conditions: np.ndarray
    fold: int | None = None
    part: str = ""
    partial: str = ""


@dataclass(frozen=True)
class Protocol:
    """A rule that splits a dataset.

    Attributes:
        name: As given to `--protocol`.
        dataset: The named dataset that it belongs to, or None if it suits any.
    """

    name: str
    dataset: str | None = None

    def splits(self, labels: Table, fold: int | None = None) -> list[Split]:
        """The tests on rows with these label columns; only one fold's, if `fold` is given."""
        if fold is not None:
            raise UsageError(f"the protocol {self.name} has no folds")
        role = labels["role"]
        if not (role != "").any():
            role = np.full(len(role), "probe", "U7")
            role[np.unique(labels["subject"], return_index=True)[1]] = "gallery"
        train, gallery, probes = (np.flatnonzero(role == r) for r in ("train", "gallery", "probe"))
        if not len(gallery) or not len(probes):
            raise RgbdError(
                f"the protocol {self.name} finds {len(gallery)} gallery captures and "
                f"{len(probes)} probes, and needs some of both"
            )
        conditions = labels["condition"][probes]
        return [Split(train if len(train) else gallery, gallery, probes, conditions)]


def load_protocol(name: str) -> Protocol:
    """The protocol of this name."""
    if name != "manifest":
        raise UsageError(f"there is no protocol {name!r}; the protocols are: manifest")
    return Protocol(name)
