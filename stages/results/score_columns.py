"""How a score matrix lies in a shard, with a row for each probe.

A channel is the matrix `scores/<channel>`. Where that would be too large, the shard holds what it
is computed from: `vectors/<channel>`, `templates/<channel>` and `owners/<channel>`. The columns of
held-out rows start with `held_out/`.
"""

from typing import Any

from stages.core.table import Table
from stages.scoring.correlation import Correlation
from stages.scoring.score_matrix import ChannelScores, ScoreMatrix

_HELD_OUT = "held_out/"
_OPTIONAL = ("compared", "portraits")
_GROUPS = ("scores/", "vectors/", "templates/", "owners/", _HELD_OUT, "enrolled", *_OPTIONAL)


def to_columns(matrix: ScoreMatrix) -> Table:
    table = matrix.probes | {"enrolled": matrix.subjects}
    for name, channel_scores in matrix.channels.items():
        if isinstance(channel_scores, Correlation):
            table[f"vectors/{name}"] = channel_scores.probes
            table |= {
                f"templates/{name}": channel_scores.templates,
                f"owners/{name}": channel_scores.owners,
            }
        else:
            table[f"scores/{name}"] = channel_scores
    table |= {name: one for name in _OPTIONAL if (one := getattr(matrix, name)) is not None}
    if matrix.held_out:
        table |= {_HELD_OUT + name: column for name, column in to_columns(matrix.held_out).items()}
    return table


def from_columns(table: Table, facts: dict[str, Any]) -> ScoreMatrix:
    channels: dict[str, ChannelScores] = {}
    for column, values in table.items():
        group, _, name = column.partition("/")
        if group == "scores":
            channels[name] = values
        elif group == "vectors":
            gallery = table[f"templates/{name}"], table[f"owners/{name}"]
            channels[name] = Correlation(values, *gallery, len(table["enrolled"]))
    held = {n.removeprefix(_HELD_OUT): c for n, c in table.items() if n.startswith(_HELD_OUT)}
    probes = {name: column for name, column in table.items() if not name.startswith(_GROUPS)}
    held_out = from_columns(held, {}) if held else None
    optional = {name: table.get(name) for name in _OPTIONAL}
    return ScoreMatrix(probes, table["enrolled"], channels, facts, held_out=held_out, **optional)
