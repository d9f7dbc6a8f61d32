"""`report`: a score set becomes one self-contained HTML file."""

import base64
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import jinja2
from matplotlib.figure import Figure

from stages.core.files import replacing
from stages.errors import UsageError
from stages.results import tables
from stages.results.records import Result
from stages.results.report import figures as draw
from stages.results.report.materials import Materials
from stages.results.report.mistakes import worst_mistakes
from stages.results.score_sets import Evaluation, measure
from stages.results.sources import score_sets
from stages.settings import Settings
from stages.shards.stream import Source

MISTAKES = 12


def report(
    scores: Source,
    out: Path | str = "report.html",
    *,
    faces: bool = False,
    figures: Path | str | None = None,
    figure_format: Literal["pdf", "png"] = "pdf",
    settings: Settings | None = None,
) -> Evaluation:
    """Write the report, and return the evaluation that it shows.

    Args:
        scores: A score set, the result that names one, or bob's score file.
        out: The HTML file.
        faces: Show the worst errors, and attention, on people's pictures.
        figures: A folder in which to write each figure too.
    """
    settings, out = settings or Settings(), Path(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"the report's name must end in .html, and is {out}")
    evaluation = measure(score_sets(scores, settings)[0], settings)
    result, materials = evaluation.result, Materials(evaluation)
    tallies = [estimators[result["main"]].tally for estimators in evaluation.estimators]
    mistakes = worst_mistakes(evaluation.matrices, tallies, MISTAKES)
    probes, subjects = materials.pictures(mistakes) if faces else ({}, {})

    drawn = {}
    with draw.styled():
        for name, figure in _figures(evaluation, materials, faces):
            drawn[name] = _uri("image/svg+xml", draw.render(figure, "svg"))
            if figures:
                _write(
                    Path(figures) / f"{name}.{figure_format}", draw.render(figure, figure_format)
                )
    grids = tables.grids(result)
    summaries = len(grids) - len(tables.breakdowns(result))
    dataset = result["dataset"]
    page = _template().render(
        title=f"{Path(dataset.get('root', '')).name or 'Scores'}, protocol {result['protocol']}",
        result=result,
        faces=faces,
        several=len(evaluation.matrices) > 1,
        marks=tables.warnings_of(result),
        notes=list(tables.notes(result)),
        summary=grids[:summaries],
        breakdowns=grids[summaries:],
        published=_published(result),
        figures=drawn,
        mistakes=mistakes,
        probe_pictures={name: _uri("image/png", png) for name, png in probes.items()},
        subject_pictures={name: _uri("image/png", png) for name, png in subjects.items()},
        provenance=_provenance(result),
    )
    _write(out, page.encode(errors="replace"))
    return evaluation


def _figures(
    evaluation: Evaluation, materials: Materials, faces: bool
) -> Iterator[tuple[str, Figure]]:
    result = evaluation.result
    curves = result["results"][result["main"]]["curves"]
    yield "cmc", draw.cmc(result)
    if curves["roc"]["far"]:
        yield from (("roc", draw.roc(result)), ("det", draw.det(result)))
    if curves["dir"]["fpir"]:
        yield "open-set", draw.open_set(result)
    rocs = {
        name: estimator.tally.verification() for name, estimator in evaluation.estimators[0].items()
    }
    yield "histograms", draw.histograms(rocs)
    if conditions := tables.breakdowns(result).get("condition"):
        yield "conditions", draw.conditions(conditions)
    embeddings, subjects = materials.some_embeddings()
    if embeddings:
        yield "tsne", draw.tsne(embeddings, subjects)
    if maps := materials.attention():
        yield "attention", draw.attention(maps[1], maps[0] if faces else None)
    if training := materials.training_curves():
        yield "training", draw.training(training)


def _published(result: Result) -> list[tuple[dict[str, Any], float | None]]:
    """Each published figure, with ours for the same part."""
    ours = {part["part"]: part for part in result.get("parts", ())} | {"": result}
    return [
        (
            one,
            ours[one["part"]]["results"][result["main"]]["rank1"] if one["part"] in ours else None,
        )
        for one in result.get("published", ())
    ]


def _provenance(result: Result) -> Iterator[tuple[str, list[str]]]:
    last = result["provenance"][-1:] if "systems" in result else []
    for number, system in enumerate(result.get("systems", [result]), 1):
        prefix = f"system {number}, " if last else ""
        yield f"{prefix}dataset", _pairs(system["dataset"])
        for step in system["provenance"]:
            weights = {f"{role} SHA-256": sha for role, sha in step["weights"].items()}
            details = step["options"] | weights | {"seed": step["seed"]}
            yield f"{prefix}{step['stage']}, version {step['version']}", _pairs(details)
    for step in last:
        yield f"{step['stage']}, version {step['version']}", _pairs(step["options"])
    yield (
        f"report, rgbd {version('rgbd')}",
        _pairs(result["measures"] | {"scores": result["scores"]}),
    )


def _pairs(values: dict[str, Any]) -> list[str]:
    return [f"{name}: {_plain(value)}" for name, value in values.items() if value is not None]


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return f"({'; '.join(_pairs(value))})"
    return ", ".join(map(_plain, value)) if isinstance(value, list | tuple) else str(value)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stages.results.report", ""), autoescape=True, trim_blocks=True
    )
    environment.filters["percent"] = tables.percent
    return environment.get_template("page.html")


def _uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(content)
