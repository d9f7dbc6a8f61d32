"""The datasets and protocols, listed for people."""

from collections.abc import Iterator
from pathlib import Path

from stages.datasets.readers import DATASETS
from stages.protocols.splits import load_protocol, protocol_names


def dataset_lines(data: Path) -> Iterator[str]:
    """Each layout, with its protocols, where to request it, and whether `data` has its folder."""
    protocols = list(map(load_protocol, protocol_names()))
    for name, dataset in DATASETS.items():
        folder = data.expanduser() / name
        own = [protocol.name for protocol in protocols if (protocol.dataset or "folder") == name]
        yield f"{name}: {dataset.title}"
        yield f"  files      {dataset.example}"
        yield f"  protocols  {', '.join(own)}"
        if dataset.request:
            yield f"  request    {dataset.request}"
            yield f"  folder     {folder} ({'present' if folder.is_dir() else 'absent'})"


def protocol_lines() -> Iterator[str]:
    """Each protocol, with its dataset, the counts that it expects, and its published figures."""
    for protocol in map(load_protocol, protocol_names()):
        yield f"{protocol.name}: {protocol.description}"
        request = f", from {DATASETS[protocol.dataset].request}" if protocol.dataset else ""
        yield f"  dataset    {protocol.dataset or 'any'}{request}"
        for part in protocol.parts:
            if counts := ", ".join(f"{name} {count}" for name, count in part.expect.items()):
                yield f"  expects    {counts}{_within(part.name)}"
        for figure in protocol.published:
            yield (
                f"  published  rank-1 {figure['rank1']:.1%}{_within(figure['part'])}: "
                f"{figure['method']}; {figure['source']}"
            )


def _within(part: str) -> str:
    return f" ({part})" if part else ""
