"""Sets of made-up embeddings, and score matrices, whose right answers are known."""

import numpy as np

from stages.core.hashing import digest
from stages.scoring.score_matrix import ScoreMatrix
from stages.shards.columns import embedding_column
from stages.shards.file import Header
from stages.shards.provenance import Step
from stages.shards.sets import ShardSet
from stages.shards.store import load_or_write


def people(subjects=20, captures=6, gallery=1, seed=0, noise=None, width=32):
    """A table of captures: each person's own vector in each channel, plus noise."""
    random = np.random.default_rng(seed)
    owner, take = np.divmod(np.arange(subjects * captures), captures)
    ids = np.array([f"s{s:03}/{n}" for s, n in zip(owner, take, strict=True)])
    table = {
        "id": ids,
        "subject": np.array([f"s{s:03}" for s in owner]),
        "role": np.where(take < gallery, "gallery", "probe").astype("U9"),
        "condition": np.where(take % 2, "odd", "even"),
        "digest": np.array([digest(seed, name) for name in ids]),
    }
    for channel, level in (noise or {"rgb": 1.0, "depth": 1.4}).items():
        vectors = random.normal(size=(subjects, width))[owner]
        vectors += level * random.normal(size=vectors.shape)
        table[embedding_column(channel)] = vectors.astype(np.float32)
    for modality in ("rgb", "depth"):
        table[f"{modality}_path"] = ids + f"_{modality}.png"
        table[f"{modality}_error"] = np.full(len(ids), "", "U40")
    return table


def store(table, settings, **options):
    """The table as the output of `extract`, with these options."""
    channels = [name.split("embeddings/")[1] for name in table if "embeddings/" in name]
    step = Step("extract", 1, {"channels": dict.fromkeys(channels, "made-up")} | options)
    content = digest(*(np.ascontiguousarray(column).tobytes() for column in table.values()))
    facts = {"rows": len(table["id"])}
    shard = load_or_write(
        settings.work, Header("embeddings", "made-up", (step,), content), lambda: (table, facts)
    )
    return ShardSet((shard.path,)).save(shard.path.parent)


def matrix_of(scores, truth):
    """A score matrix of one channel, `score`. A truth of -1 is a stranger."""
    subjects = np.array([f"s{n:05}" for n in range(scores.shape[1])])
    probes = {
        "id": np.array([f"p{n}" for n in range(len(truth))]),
        "subject": np.array([subjects[t] if t >= 0 else f"x{n}" for n, t in enumerate(truth)]),
        "condition": np.full(len(truth), ""),
    }
    facts = {"gallery": len(subjects), "fold": None, "part": "", "partial": ""}
    return ScoreMatrix(probes, subjects, {"score": scores}, facts)
