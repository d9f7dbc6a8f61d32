"""`report`: one score set, or several side by side, become one self-contained HTML file."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

import jinja2
from matplotlib.figure import Figure

from stages.core.outputs import Output, OutputKind, starts_with
from stages.core.words import printable
from stages.errors import UsageError, require_choice
from stages.results import tables
from stages.results.compare import compare_runs
from stages.results.records import Comparison, Result
from stages.results.report import figures as draw
from stages.results.report.materials import Materials
from stages.results.report.mistakes import hardest_pairs, worst_mistakes
from stages.results.runs import Named, Run, load_runs
from stages.results.score_sets import Evaluation, measure
from stages.scoring.choices import FigureFormat
from stages.scoring.pairs import PairEstimator
from stages.scoring.score_matrix import spaced
from stages.settings import Settings
from stages.shards.sets import ShardSet
from stages.shards.stream import Source

MISTAKES, SHOWN_FACES, MAX_ATTENDED = 12, 5, 12
_IS_PAGE = starts_with(rb'<!DOCTYPE html>.*<p class="quiet">This report (shows|holds no)')


@dataclass(frozen=True)
class Report:
    """The score sets in a report, and the result of one run or the comparison of several."""

    scores: list[ShardSet]
    result: Result | Comparison


def report(
    scores: Source | Sequence[Source | Named],
    out: Path | str = "report.html",
    *,
    channels: Sequence[str] = (),
    names: Sequence[str] = (),
    faces: bool = False,
    attend: Sequence[str] = (),
    figures: Path | str | None = None,
    figure_format: FigureFormat = "pdf",
    overwrite: bool = False,
    settings: Settings | None = None,
) -> Report:
    """Write the report.

    Args:
        scores: A score set, the result that names one, or bob's score file; or a list of them.
        out: The HTML file.
        channels: As for `compare`, and so is `names`.
        faces: Show the worst errors, and attention, on people's pictures.
        attend: With `faces`, the ids of the captures to show attention on.
        figures: A folder in which to write each figure too.
    """
    settings = settings or Settings()
    require_choice("figure_format", figure_format, get_args(FigureFormat))
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"the report's name must end in .html, and is {out}")
    if attend and not (faces and len(attend) <= MAX_ATTENDED):
        raise UsageError(f"`attend` goes with `faces`, and takes up to {MAX_ATTENDED} ids")
    page = Output(out, OutputKind("a report", _IS_PAGE, private=faces), overwrite=overwrite)
    sources: Any = scores if isinstance(scores, list | tuple) else [scores]
    runs = load_runs(sources, channels, settings)

    with draw.styled():
        if len(runs) > 1:
            if faces:
                raise UsageError("`faces` shows the errors of one run, and this is a comparison")
            comparison = compare_runs(runs, names, settings)
            made = Report([run.scores for run in runs], comparison)
            content = _side_by_side(comparison, runs)
            drawn = dict(draw.curves({one["name"]: one["curves"] for one in comparison["systems"]}))
        else:
            (run,) = runs
            evaluation = measure(run.scores, settings, loaded=(run.matrices, run.info))
            made, materials = Report([run.scores], evaluation.result), Materials(evaluation)
            content = _one_run(evaluation, run.channel, materials, faces)
            drawn = dict(_figures(evaluation, materials, faces, attend))
        if figures:
            _write_figures(drawn, Path(figures), figure_format, faces, overwrite)
        svg = {name: _uri("image/svg+xml", draw.render(one, "svg")) for name, one in drawn.items()}
    page.write(_template().render(content, faces=faces, figures=svg))
    return made


def _side_by_side(comparison: Comparison, runs: Sequence[Run]) -> dict[str, Any]:
    provenance = []
    for run in runs:
        history = [asdict(step) for step in run.scores.history]
        origin = {**run.info, "dataset": run.scores.dataset, "provenance": history}
        provenance.append((f"{run.label}, channel {run.channel}", [*_provenance(origin)]))
    return {
        "title": _title(runs[0].scores.dataset, comparison["protocol"]),
        "marks": tables.warnings_of(comparison),
        "summary": tables.comparison_grids(comparison),
        "notes": tables.comparison_notes(comparison),
        "runs": provenance,
    }


def _one_run(
    evaluation: Evaluation, channel: str, materials: Materials, faces: bool
) -> dict[str, Any]:
    result, grids = evaluation.result, tables.grids(evaluation.result)
    summaries = len(grids) - len(tables.breakdowns(result))
    content: dict[str, Any] = {"portraits": materials.portraits()}
    estimators = [each[channel] for each in evaluation.estimators]
    if isinstance(estimators[0], PairEstimator):
        content["pairs"] = pairs = hardest_pairs(evaluation.matrices[0], estimators[0], MISTAKES)
        shown = {name for one in pairs for name in (one.probe, one.reference)}
    else:
        tallies = [estimator.tally for estimator in estimators]
        content["mistakes"] = mistakes = worst_mistakes(evaluation.matrices, tallies, MISTAKES)
        people = {name for one in mistakes for name in (one.subject, one.mistaken)}
        shown = {one.id for one in mistakes}
        shown |= {capture for name, capture in content["portraits"].items() if name in people}
    pictures = materials.pictures(shown) if faces else {}
    measured = _pairs(result["measures"] | {"scores": result["scores"]})
    return content | {
        "title": _title(result["dataset"], result["protocol"]),
        "result": result,
        "channel": channel,
        "several": len(evaluation.matrices) > 1,
        "marks": tables.warnings_of(result),
        "notes": [*tables.decisions_note(result), *tables.notes(result)],
        "summary": grids[:summaries],
        "breakdowns": grids[summaries:],
        "published": _published(result),
        "pictures": {name: _uri("image/png", png) for name, png in pictures.items()},
        "provenance": [*_provenance(result), (f"report, rgbd {version('rgbd')}", measured)],
    }


def _figures(
    evaluation: Evaluation, materials: Materials, faces: bool, attend: Sequence[str]
) -> Iterator[tuple[str, Figure]]:
    result = evaluation.result
    if attended := materials.attention(attend):
        maps, ids = attended
        shown = spaced(len(ids), len(attend) or SHOWN_FACES).tolist() if faces else []
        yield "attention", draw.attention(maps, {number: ids[number] for number in shown})
    yield from draw.curves({name: one["curves"] for name, one in result["results"].items()})
    rocs = {name: one.tally.verification() for name, one in evaluation.estimators[0].items()}
    yield "histograms", draw.histograms(rocs)
    if conditions := tables.breakdowns(result).get("condition"):
        lead = tables.lead_rate(result["results"][result["main"]])
        yield "conditions", draw.conditions(conditions, lead)
    embeddings, subjects = materials.some_embeddings()
    if embeddings:
        yield "tsne", draw.tsne(embeddings, subjects)
    if training := materials.training_curves():
        yield "training", draw.training(training)


def _write_figures(
    drawn: Mapping[str, Figure], folder: Path, form: str, faces: bool, overwrite: bool
) -> None:
    """None is written unless all may be."""
    files = {}
    for name in drawn:
        kind = OutputKind("a figure", _is_figure, private=faces and name == "attention")
        files[name] = Output(folder / f"{name}.{form}", kind, overwrite=overwrite)
    for name, file in files.items():
        file.write(draw.render(drawn[name], form))


def _is_figure(path: Path) -> bool:
    return bool(re.search(rb"Creator( \(|\0)" + draw.CREATOR.encode(), path.read_bytes()))


def _title(dataset: Mapping[str, Any], protocol: str) -> str:
    return f"{Path(dataset.get('root', '')).name or 'Scores'}, protocol {protocol}"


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


def _provenance(result: Mapping[str, Any]) -> Iterator[tuple[str, list[str]]]:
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


def _pairs(values: dict[str, Any]) -> list[str]:
    return [f"{name}: {_plain(value)}" for name, value in values.items() if value is not None]


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return f"({'; '.join(_pairs(value))})"
    return ", ".join(map(_plain, value)) if isinstance(value, list | tuple) else str(value)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stages.results.report", ""),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["percent"] = tables.percent
    return environment.get_template("page.html")


def _uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
