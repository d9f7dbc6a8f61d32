"""`rgbd train`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Context, Option

from rgbdcli import options
from rgbdcli.commands.augment import Factor, Mirror, Perspective, Preset, Rotation, Shear
from stages.models.networks import config
from stages.models.networks.backbones import BACKBONES
from stages.settings import WORK, Settings
from stages.training.launch import launched
from stages.training.schedule import Optimiser

PIPED = launched()[0] == 0  # Under torchrun, only the first rank has the pipe.
EXAMPLE = """rgbd preprocess --root captures/ | rgbd align | rgbd train --size small \\
  | rgbd extract | rgbd evaluate - --protocol manifest"""

_NOT_OF_THE_RECIPE = {
    *("inputs", "method", "protocol", "fold", "preset", "size", "seed", "out", "overwrite"),
    *("device", "work", "jobs", "no_input"),
}


def command(
    context: Context,
    inputs: options.Inputs = None,
    method: Annotated[
        config.Method,
        Option(
            help="Uppal et al.'s attention, or Zhang et al.'s complementary or common; embedder "
            "fine-tunes the shipped depth model."
        ),
    ] = "attention",
    protocol: options.Protocol = "manifest",
    fold: options.Fold = None,
    preset: Preset = "paper",
    size: Annotated[
        Literal["full", "small"], Option(help="small keeps the structure, at a size for a CPU.")
    ] = "full",
    seed: options.Seed = 0,
    out: Annotated[Path | None, Option(help="Also copy the checkpoint to this file.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Let --out replace a file.")] = False,
    backbone: Annotated[str | None, Option(help=f"{', '.join(BACKBONES)}.")] = None,
    depth_backbone: Annotated[
        config.DepthBackbone | None, Option(help="embedder makes it the shipped depth model.")
    ] = None,
    weights: Annotated[
        str | None, Option(help="Start from a hub name, a file, a checkpoint, or random.")
    ] = None,
    freeze: Annotated[
        bool | None, Option(help="Keep the backbones fixed, and compute their features once.")
    ] = None,
    modality: Annotated[config.Modality | None, Option(help="One stream alone, or both.")] = None,
    siamese: Annotated[bool | None, Option(help="One backbone for both streams.")] = None,
    input_size: Annotated[int | None, Option(help="The side of the network's input.")] = None,
    normalise: Annotated[
        config.Normalisation | None, Option(help="Pixel mean and scale. Default: the weights'.")
    ] = None,
    depth_encoding: Annotated[
        config.DepthEncoding | None, Option(help="How depth becomes an image.")
    ] = None,
    margin: Annotated[
        float | None, Option(help="ArcFace's margin in radians, such as 0.3. Default: none.")
    ] = None,
    map_attention: Annotated[
        config.MapAttention | None, Option(help="attention: what weighs the feature maps.")
    ] = None,
    lstm_steps: Annotated[
        config.LstmSteps | None, Option(help="attention: 49 steps (Table II), or 1024 (the text).")
    ] = None,
    lstm_layers: Annotated[int | None, Option(help="attention: 1 to 3.")] = None,
    bidirectional: Annotated[bool | None, Option(help="attention: a BLSTM.")] = None,
    map_tanh: Annotated[bool | None, Option(help="attention: tanh before the first gate.")] = None,
    spatial_attention: Annotated[
        config.SpatialAttention | None, Option(help="attention: what weighs the positions.")
    ] = None,
    spatial_kernel: Annotated[int | None, Option(help="attention: its kernel's side.")] = None,
    gate: Annotated[
        config.Gate | None, Option(help="attention: as in the equations, or as in Table II.")
    ] = None,
    head: Annotated[str | None, Option(help="attention: widths, such as 2048,1024,512.")] = None,
    dropout: Annotated[float | None, Option(help="attention: after each of those.")] = None,
    fusion: Annotated[
        config.Fusion | None, Option(help="complementary: loss 4, or one of the baselines.")
    ] = None,
    features: Annotated[int | None, Option(help="complementary, common: FC1024's width.")] = None,
    auxiliary_weight: Annotated[
        float | None, Option(help="complementary, common: the weight of losses 1 and 2.")
    ] = None,
    epochs: Annotated[int | None, Option(help="Train for this many epochs.")] = None,
    steps: Annotated[int | None, Option(help="Train for this many batches.")] = None,
    batch_size: Annotated[int | None, Option(help="Captures in a batch, over all ranks.")] = None,
    optimiser: Annotated[Optimiser | None, Option(help="SGD has a momentum of 0.9.")] = None,
    rate: Annotated[float | None, Option(help="The learning rate at the start.")] = None,
    decay: Annotated[float | None, Option(help="The rate's factor at each decay: 0.9.")] = None,
    decay_steps: Annotated[int | None, Option(help="Batches from one decay to the next.")] = None,
    weight_decay: Annotated[float | None, Option(help="The L2 penalty.")] = None,
    validation: Annotated[
        float | None, Option(help="Share of each subject's captures to hold out. Default: 0.125.")
    ] = None,
    patience: Annotated[
        int | None, Option(help="Stop after this many epochs with no better validation loss.")
    ] = None,
    factor: Factor = None,
    rotation: Rotation = None,
    shear: Shear = None,
    perspective: Perspective = None,
    mirror: Mirror = None,
    device: options.Device = "auto",
    work: options.Work = WORK,
    jobs: Annotated[int, Option(min=0, help="Threads to compute on; 0 chooses.")] = 0,
    no_input: options.NoInput = False,
) -> None:
    """Train either paper's network, once for each fold.

    The checkpoints go down the pipe ahead of the crops. Crops that augment has not seen are
    augmented on the fly. An option that is left out takes its value from --method, --preset and
    --size; docs/papers.md lists them. A run that was interrupted resumes.
    """
    from stages.train import train

    changes = {k: v for k, v in context.params.items() if k not in _NOT_OF_THE_RECIPE}
    try:
        changes["head"] = head and [int(width) for width in head.split(",")]
    except ValueError as error:
        raise BadParameter("--head must be widths, such as 2048,1024,512") from error
    trained = train(
        context.obj.receive(inputs, no_input) if PIPED else (),
        method,
        protocol,
        preset=preset,
        size=size,
        options=changes,
        fold=fold,
        seed=seed,
        out=out and out.expanduser(),
        overwrite=overwrite,
        settings=Settings(work=work, device=device, jobs=jobs),
    )
    if PIPED:
        context.obj.send(trained)
    else:
        trained.sets()
