"""`rgbd fuse-scores`"""

from typing import Annotated

from typer import Context, Option

from rgbdcli import options, results
from stages.errors import UsageError
from stages.scoring.choices import FusionRule, Normalisation
from stages.settings import WORK, Settings

PIPED = True
JSON_KIND = results.RESULT
EXAMPLE = "rgbd evaluate embeddings.txt | rgbd fuse-scores --weights rgb=0.98,depth=0.6"


def command(
    context: Context,
    inputs: options.Inputs = None,
    rule: Annotated[
        FusionRule,
        Option(help="accuracy weighs each channel by its rank-1; auto needs no labels."),
    ] = "accuracy",
    channels: Annotated[
        str | None, Option(help="Fuse only these: rgb,depth or, of several sets, 1.rgb,2.depth.")
    ] = None,
    weights: Annotated[
        str | None, Option(help="Each channel's weight or accuracy: rgb=0.9,depth=0.6, or 0.9,0.6.")
    ] = None,
    normalise: Annotated[
        Normalisation | None,
        Option(
            "--normalise",
            "--normalize",
            help="Default: minmax for product, z for systems of unlike scales, or none.",
        ),
    ] = None,
    fit_on: Annotated[
        list[str] | None,
        Option(help="Scores of other probes to fit on; one for each input, in the same order."),
    ] = None,
    cross_fit: Annotated[
        bool, Option("--cross-fit", help="Fit on other subjects' test probes; marks the result.")
    ] = False,
    weights_from_probes: Annotated[
        bool,
        Option("--weights-from-probes", help="Use the test probes' accuracies; marks the result."),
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
    work: options.Work = WORK,
    jobs: options.Jobs = 0,
    no_input: options.NoInput = False,
) -> None:
    """Fuse the channels of one or more score sets, or of bob's score files."""
    from stages.fuse import fuse_scores

    settings = Settings(work=work, jobs=jobs)
    delivery = results.Delivery(
        json_file, tables, scores_csv, min_rank1, max_eer, baseline, tolerance, overwrite
    )
    evaluation = fuse_scores(
        context.obj.receive(results.score_inputs(inputs, settings), no_input),
        rule,
        channels=channels.replace(",", " ").split() if channels else None,
        weights=_parse_weights(weights) if weights else None,
        normalise=normalise,
        fit_on=context.obj.receive(results.score_inputs(fit_on, settings)) if fit_on else None,
        cross_fit=cross_fit,
        weights_from_probes=weights_from_probes,
        measures=results.measures_from(fars, fpirs, resamples),
        settings=settings,
    )
    delivery.deliver(context.obj, evaluation)


def _parse_weights(text: str) -> dict[str, float] | list[float]:
    items = text.replace(",", " ").split()
    try:
        if "=" in text:
            return {name: float(value) for name, value in (item.split("=") for item in items)}
        return [float(item) for item in items]
    except ValueError as error:
        raise UsageError(f"--weights is {text!r}; write it as rgb=0.9,depth=0.6") from error
