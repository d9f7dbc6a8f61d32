"""`rgbd evaluate`"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from rgbdcli import options, results
from stages.errors import UsageError
from stages.scoring.choices import Modality, ScoreKind, TemplateKind
from stages.settings import DATA, PACK, WORK, Settings

PIPED = True
JSON_KIND = results.RESULT
EXAMPLE = "rgbd evaluate embeddings.txt --protocol manifest --json result.json --min-rank1 0.97"


def command(
    context: Context,
    inputs: options.Inputs = None,
    protocol: options.Protocol = "manifest",
    pairs: Annotated[
        Path | None, Option(help="Verify this CSV file's pairs instead: a, b, [same], [fold].")
    ] = None,
    fold: options.Fold = None,
    score: Annotated[
        ScoreKind | None,
        Option(help="How two embeddings compare. Default: the model's choice, or cosine."),
    ] = None,
    template: Annotated[
        TemplateKind,
        Option(help="A subject scores as its best gallery capture, or as their mean."),
    ] = "max",
    probe_modality: Annotated[
        Modality | None, Option(help="Use only this modality of the probes.")
    ] = None,
    gallery_modality: Annotated[
        Modality | None,
        Option(help="Likewise for the gallery. They differ only for a model with a shared space."),
    ] = None,
    per_frame: Annotated[
        bool, Option("--per-frame", help="Score each frame of a video by itself.")
    ] = False,
    open_set: Annotated[
        bool, Option("--open-set", help="Probes of people not enrolled are no misses in rank-k.")
    ] = False,
    fars: results.Fars = None,
    fpirs: results.Fpirs = None,
    resamples: results.Resamples = None,
    json_file: options.Json = None,
    tables: results.Tables = None,
    scores_csv: results.ScoresCsv = None,
    min_rank1: options.MinRank1 = None,
    max_eer: options.MaxEer = None,
    baseline: results.Baseline = None,
    tolerance: results.Tolerance = results.TOLERANCE,
    overwrite: options.Overwrite = False,
    root: options.Root = None,
    data: options.Data = DATA,
    pack: options.Pack = PACK,
    device: options.Device = "auto",
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
    scheduler: options.Scheduler = None,
    no_input: options.NoInput = False,
) -> None:
    """Score probes against the gallery, and report each channel's metrics.

    With no input and a named dataset's protocol, it first runs the default stages itself.
    Given scores, such as bob's CSV, it measures them as they are.
    """
    from stages.evaluate import evaluate
    from stages.protocols.splits import load_protocol

    settings = Settings(
        work=work, data=data, pack=pack, device=device, jobs=jobs, scheduler=scheduler
    )
    delivery = results.Delivery(
        json_file, tables, scores_csv, min_rank1, max_eer, baseline, tolerance, overwrite
    )
    measures = results.measures_from(fars, fpirs, resamples, open_set)
    dataset = load_protocol(protocol).dataset
    given = embeddings = context.obj.receive_if_any(
        results.score_inputs(inputs, settings), no_input
    )
    if given is None:
        if dataset is None:
            raise UsageError(f"no input: the protocol {protocol} needs the output of rgbd extract")
        from stages.pipeline import default_embeddings

        embeddings = default_embeddings(dataset, root, settings)
    evaluation = evaluate(
        embeddings,
        protocol,
        pairs=pairs,
        fold=fold,
        score=score,
        template=template,
        probe_modality=probe_modality,
        gallery_modality=gallery_modality,
        per_frame=per_frame,
        measures=measures,
        settings=settings,
    )
    evaluation.result["ran_default_stages"] = given is None
    delivery.deliver(context.obj, evaluation)
