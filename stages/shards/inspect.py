"""`inspect`: what a set holds, how it was made, and what failed."""

from collections import Counter
from dataclasses import dataclass

from stages.core.words import counted
from stages.errors import ShardError
from stages.shards.file import SUFFIX, Shard
from stages.shards.provenance import Step
from stages.shards.sets import ShardSet


@dataclass(frozen=True)
class Summary:
    """A description of one set.

    Attributes:
        columns: Each column's type and the shape of one row.
        counts: For `subject`, `role` and `condition`, the rows that have each value.
        failures: Each file that could not be used, with the reason.
    """

    source: ShardSet
    kind: str
    rows: int
    history: tuple[Step, ...]
    columns: dict[str, str]
    counts: dict[str, Counter[str]]
    failures: list[str]

    def lines(self) -> list[str]:
        """The description as text."""
        size = sum(file.stat().st_size for file in self.source.files) / 1e6
        shards = counted(len(self.source.shards), "shard")
        lines = [
            f"set: {self.source.manifest or 'no manifest'}",
            f"holds: {self.kind}, {counted(self.rows, 'row')} in {shards}, {size:.1f} MB",
        ]
        if self.source.missing:
            lines.append(f"incomplete: {self.source.missing}")
        if self.source.dataset:
            lines.append(f"dataset: {_pairs(self.source.dataset)}")
        lines.append(f"subjects: {len(self.counts['subject'])}")
        lines += [
            f"{n}s: {_pairs(self.counts[n])}" for n in ("role", "condition") if self.counts[n]
        ]
        lines += ["columns:", *(f"  {name}: {kind}" for name, kind in self.columns.items())]
        lines.append("provenance:")
        for step in self.history:
            seed = {} if step.seed is None else {"seed": step.seed}
            lines.append(f"  {step.stage}, version {step.version}: {_pairs(step.options | seed)}")
            lines += [f"    {role} weights: sha256 {sha}" for role, sha in step.weights.items()]
        return [*lines, f"failures: {len(self.failures)}", *(f"  {one}" for one in self.failures)]


def inspect(source: ShardSet) -> Summary:
    """Describe a set, or a part of one."""
    if not source.shards:
        raise ShardError("the input holds no shards")
    counts: dict[str, Counter[str]] = {name: Counter() for name in ("subject", "role", "condition")}
    columns, rows, failures = {}, 0, []
    for shard in source.shards:
        for name, column in shard.read().items():
            kind = {"U": "text", "O": "file bytes"}.get(column.dtype.kind, column.dtype.name)
            columns[name] = f"{kind} {'x'.join(map(str, column.shape[1:]))}".strip()
            if name in counts:
                counts[name].update(filter(None, column.tolist()))
        rows += shard.header.facts["rows"]
        failures += shard.header.facts.get("failures", [])
    kind = source.shards[0].header.kind
    return Summary(source, kind, rows, source.history, columns, counts, failures)


def verify(source: ShardSet) -> list[str]:
    """Everything that is wrong with a set: absent files, and each shard that is damaged."""
    faults = [source.missing] if source.missing else []
    for file in source.files:
        try:
            if file.suffix == SUFFIX:
                Shard.open(file).read(lambda column: False)
            elif not file.is_file():
                faults.append(f"{file} is absent")
        except ShardError as error:
            faults.append(str(error))
    return faults


def _pairs(values: dict) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items() if value is not None)
