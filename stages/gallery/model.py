"""What a gallery knows of the model behind its embeddings."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from stages.core.table import INFRARED, Table
from stages.errors import RgbdError
from stages.extraction import DEPTH_TEMPLATE
from stages.scoring.choices import ScoreKind
from stages.scoring.probes import samples_of
from stages.scoring.profiles import Profile, profiles_of
from stages.scoring.samples import Samples
from stages.shards.columns import embedding_column
from stages.shards.provenance import Step


@dataclass(frozen=True)
class Model:
    """Embeddings can be compared only if their models are equal in all of this.

    Attributes:
        channels: Each channel's embedder, by name.
        weights: The SHA-256 of those weights that were used.
        streams: Of a trained network: the `channels` and `weights` of embedders that it builds on.
    """

    channels: dict[str, str]
    weights: dict[str, str]
    score: ScoreKind
    streams: dict[str, dict[str, str]] = field(default_factory=dict)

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
        return cls(usable, weights, options.get("score", "cosine"), options.get("streams", {}))

    def merged_with(self, other: "Model", gallery: Path) -> "Model":
        """This model, knowing the other's weights too. Raises RgbdError if they differ."""
        weights = other.weights | self.weights
        if replace(other, weights=weights | other.weights) != replace(self, weights=weights):
            raise RgbdError(
                f"the gallery {gallery} holds embeddings of another model ({self}) than these "
                f"({other}): use the same `model` and `pack`, or enrol into a new gallery"
            )
        return replace(self, weights=weights)

    def embeddings(self, rows: Table) -> Table:
        """The channels that these rows have."""
        if any(name.startswith("fold") for name in rows):
            raise RgbdError("these embeddings are per fold: extract with one checkpoint as `model`")
        columns = {name: embedding_column(name) for name in (*self.channels, INFRARED)}
        return {name: rows[column] for name, column in columns.items() if column in rows}

    def profiles(self) -> dict[str, Profile]:
        """What is known of each channel's embedder."""
        return profiles_of(self.channels, self.weights, self.streams)

    def samples(self, rows: Table) -> dict[str, Samples]:
        """Each row by itself, with its quality, in each channel that the rows have."""
        return samples_of(rows, self.embeddings(rows), self.profiles(), self.score)

    def __str__(self) -> str:
        return ", ".join(
            f"{name}: {one} {self.weights.get(name, '')[:8]}".strip()
            for name, one in self.channels.items()
        )
