"""What a gallery knows of the model behind its embeddings, and of the rows that it is given."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from stages.core.table import QUALITY, Table, length
from stages.errors import RgbdError
from stages.extraction import DEPTH_TEMPLATE
from stages.geometry.relief import LEAST_RELIEF_MM
from stages.scoring.choices import ScoreKind
from stages.shards.columns import embedding_column
from stages.shards.provenance import Step

FLAT = "the face is flat in depth, like a print or a screen"


@dataclass(frozen=True)
class Model:
    """Embeddings can be compared only if their models are equal in all of this.

    Attributes:
        channels: Each channel's embedder, by name.
        weights: The SHA-256 of those weights that were used.
    """

    channels: dict[str, str]
    weights: dict[str, str]
    score: ScoreKind

    @classmethod
    def of(cls, step: Step) -> "Model":
        """The model of an `extract` step. A classifier's channel cannot enrol anyone new."""
        options = step.options
        channels = options["channels"].items()
        usable = {name: one for name, one in channels if name not in options.get("classes", ())}
        # Weights that are no one channel's, such as a checkpoint's, are behind all of them.
        # The depth template goes with its embedder, whose hash alone galleries have stored.
        own = {*usable, DEPTH_TEMPLATE}
        shared = "".join(sha for role, sha in step.weights.items() if role not in own)
        weights = {name: sha for name in usable if (sha := step.weights.get(name, "") + shared)}
        return cls(usable, weights, options.get("score", "cosine"))

    def merged_with(self, other: "Model", gallery: Path) -> "Model":
        """This model, knowing the other's weights too. Raises RgbdError if they differ."""
        weights = other.weights | self.weights
        if replace(other, weights=weights | other.weights) != replace(self, weights=weights):
            raise RgbdError(
                f"the gallery {gallery} holds embeddings of another model ({self}) than these "
                f"({other}): use the same --model and --pack, or enrol into a new gallery"
            )
        return replace(self, weights=weights)

    def embeddings(self, rows: Table) -> Table:
        """The channels that these rows have."""
        if any(name.startswith("fold") for name in rows):
            raise RgbdError("these embeddings are per fold: extract with one checkpoint as --model")
        columns = {name: embedding_column(name) for name in self.channels}
        return {name: rows[column] for name, column in columns.items() if column in rows}

    def __str__(self) -> str:
        return ", ".join(
            f"{name}: {one} {self.weights.get(name, '')[:8]}".strip()
            for name, one in self.channels.items()
        )


def depth_faults(rows: Table) -> list[str]:
    """For each row whose depth was supplied and shows no face in relief, why; or else ''."""
    reliefs = rows.get(f"{QUALITY}relief", np.full(length(rows), np.nan))
    faults = []
    for path, error, relief in zip(rows["depth_path"], rows["depth_error"], reliefs, strict=True):
        if not path or (not error and relief >= LEAST_RELIEF_MM):
            faults.append("")
        elif error or np.isnan(relief):
            faults.append(f"the depth is unusable: {error or 'too little of it is on the face'}")
        else:
            faults.append(FLAT)
    return faults


def failure(rows: Table, row: int) -> str:
    """What is wrong with a row's files, if anything."""
    errors = (rows[f"{m}_error"][row] for m in ("rgb", "depth") if rows[f"{m}_path"][row])
    return "; ".join(dict.fromkeys(filter(None, errors)))
