"""How a score matrix lies in a shard, with a row for each probe.

A channel is the matrix `scores/<channel>`. Where that would be too large, the shard holds what it
is computed from: `vectors/<channel>`, `templates/<channel>` and `owners/<channel>`. The fused
channel then has its factors under `factors/`. The columns of held-out rows start with `held_out/`.
"""

import numpy as np

from stages.core.table import Table
from stages.scoring.correlation import Correlation
from stages.scoring.evidence import FusedScores, Scale, Templates
from stages.scoring.impostors import Factors
from stages.scoring.score_matrix import FUSED, ChannelScores, MatrixFacts, ScoreMatrix

_HELD_OUT = "held_out/"
_OPTIONAL = ("compared", "portraits")
_SCALE = "factors/scale"
_GROUPS = (
    "scores/",
    "vectors/",
    "templates/",
    "owners/",
    "factors/",
    _HELD_OUT,
    "enrolled",
    *_OPTIONAL,
)


def to_columns(matrix: ScoreMatrix) -> Table:
    table = matrix.probes | {"enrolled": matrix.subjects}
    for name, channel_scores in matrix.channels.items():
        if isinstance(channel_scores, Correlation):
            table[f"vectors/{name}"] = channel_scores.probes
            table |= {
                f"templates/{name}": channel_scores.templates,
                f"owners/{name}": channel_scores.owners,
            }
        elif isinstance(channel_scores, FusedScores):
            table |= _factor_columns(channel_scores, table)
        else:
            table[f"scores/{name}"] = channel_scores
    table |= {name: one for name in _OPTIONAL if (one := getattr(matrix, name)) is not None}
    if matrix.held_out:
        table |= {_HELD_OUT + name: column for name, column in to_columns(matrix.held_out).items()}
    return table


def from_columns(table: Table, facts: MatrixFacts) -> ScoreMatrix:
    channels: dict[str, ChannelScores] = {}
    for column, values in table.items():
        group, _, name = column.partition("/")
        if group == "scores":
            channels[name] = values
        elif group == "vectors":
            gallery = table[f"templates/{name}"], table[f"owners/{name}"]
            channels[name] = Correlation(values, *gallery, len(table["enrolled"]))
    if _SCALE in table:
        channels[FUSED] = _fused_from(table)
    held = {n.removeprefix(_HELD_OUT): c for n, c in table.items() if n.startswith(_HELD_OUT)}
    probes = {name: column for name, column in table.items() if not name.startswith(_GROUPS)}
    held_out = from_columns(held, {}) if held else None
    optional = {name: table.get(name) for name in _OPTIONAL}
    return ScoreMatrix(probes, table["enrolled"], channels, facts, held_out=held_out, **optional)


def _factor_columns(fused: FusedScores, table: Table) -> Table:
    """All but those vectors of the probes that the table has already."""
    columns = {_SCALE: np.array(fused.scale)}
    for name, templates in fused.templates.items():
        columns[f"factors/owners/{name}"] = templates.owners
        for side, factors in (("probes", fused.probes[name]), ("templates", templates.factors)):
            columns |= {f"factors/{side}/{name}/{f}": v for f, v in factors._asdict().items()}
        if f"vectors/{name}" in table:
            del columns[f"factors/probes/{name}/vectors"]
    return columns


def _fused_from(table: Table) -> FusedScores:
    def factors(side: str, name: str) -> Factors:
        vectors, *others = (f"factors/{side}/{name}/{field}" for field in Factors._fields)
        own = table[vectors] if vectors in table else np.nan_to_num(table[f"vectors/{name}"])
        return Factors(own, *(table[column] for column in others))

    names = [n.rpartition("/")[2] for n in table if n.startswith("factors/owners/")]
    return FusedScores(
        {name: factors("probes", name) for name in names},
        {n: Templates(factors("templates", n), table[f"factors/owners/{n}"]) for n in names},
        (len(table["id"]), len(table["enrolled"])),
        Scale(*table[_SCALE].tolist()),
    )
