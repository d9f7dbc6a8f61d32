"""The measures of quality that bear on each channel of a table's embeddings."""

import numpy as np

from stages.core.table import QUALITY, Table, quality_prefix

_OF_THE_FACE = ("pose", "turn")
_OF_THE_PICTURE = ("light", "blur", "grain", "contrast")
_OF_THE_DEPTH = ("holes", "distance")


def measures_of(rows: Table, modality: str, embeddings: np.ndarray) -> dict[str, np.ndarray]:
    """Those `quality/` columns that tell of a modality, by name, and the embeddings' `length`."""
    own = _OF_THE_DEPTH if modality == "depth" else _OF_THE_PICTURE
    prefix = quality_prefix(modality)
    columns = {name: QUALITY + name for name in _OF_THE_FACE} | {n: prefix + n for n in own}
    with np.errstate(over="ignore", invalid="ignore"):
        length = np.nan_to_num(np.sqrt(np.vecdot(embeddings, embeddings)))
    return {name: rows[c] for name, c in columns.items() if c in rows} | {"length": length}
