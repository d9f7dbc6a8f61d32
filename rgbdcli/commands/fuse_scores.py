"""`rgbd fuse-scores`"""

from typing import Annotated, Literal

from typer import Context, Option

from rgbdcli import options
from rgbdcli.results import deliver
from stages.errors import UsageError
from stages.settings import WORK, Settings

PIPED = True
EXAMPLE = "rgbd evaluate embeddings.txt | rgbd fuse-scores --weights rgb=0.98,depth=0.6"


def command(
    context: Context,
    inputs: options.Inputs = None,
    rule: Annotated[
        Literal["auto", "accuracy", "sum"],
        Option(help="accuracy weighs each channel by its rank-1; auto is evaluate's own fusion."),
    ] = "accuracy",
    weights: Annotated[
        str | None, Option(help="Each channel's accuracy: rgb=0.9,depth=0.6, or 0.9,0.6.")
    ] = None,
    weights_from_probes: Annotated[
        bool,
        Option("--weights-from-probes", help="Use the test probes' accuracies; marks the result."),
    ] = False,
    json_file: options.Json = None,
    min_rank1: options.MinRank1 = None,
    max_eer: options.MaxEer = None,
    work: options.Work = WORK,
    no_input: options.NoInput = False,
) -> None:
    """Fuse the channels of one or more score sets."""
    from stages.fuse import fuse_scores

    evaluation = fuse_scores(
        context.obj.receive(inputs, no_input),
        rule,
        weights=_parse_weights(weights) if weights else None,
        weights_from_probes=weights_from_probes,
        settings=Settings(work=work),
    )
    deliver(context.obj, evaluation, json_file, min_rank1, max_eer)


def _parse_weights(text: str) -> dict[str, float] | list[float]:
    items = text.replace(",", " ").split()
    try:
        if "=" in text:
            return {name: float(value) for name, value in (item.split("=") for item in items)}
        return [float(item) for item in items]
    except ValueError as error:
        raise UsageError(f"--weights is {text!r}; write it as rgb=0.9,depth=0.6") from error
