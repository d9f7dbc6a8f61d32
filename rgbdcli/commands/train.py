"""`rgbd train`"""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Context, Option

from rgbdcli import options
from rgbdcli.commands.augment import Factor, Faults, Mirror, Perspective, Preset, Rotation, Shear
from stages.models.networks import config
from stages.models.networks.backbones import BACKBONES
from stages.settings import PACK, WORK, Settings
from stages.training.launch import launched
from stages.training.schedule import Optimiser

PIPED = launched()[0] == 0  # Under torchrun, only the first rank has the pipe.
EXAMPLE = """rgbd preprocess --root captures/ | rgbd align | rgbd train --preset pretrained \\
  | rgbd extract | rgbd evaluate - --protocol manifest"""

_network = partial(Option, rich_help_panel="Network")
_attention = partial(Option, rich_help_panel="Method attention")
_complementary = partial(Option, rich_help_panel="Methods complementary and common")
_schedule = partial(Option, rich_help_panel="Schedule")
_NOT_OF_THE_RECIPE = {
    *("inputs", "method", "protocol", "fold", "preset", "size", "seed", "out", "overwrite"),
    *("pack", "device", "work", "jobs", "no_input"),
}


def command(
    context: Context,
    inputs: options.Inputs = None,
    method: Annotated[
        str,
        Option(
            help="Uppal et al.'s attention, or Zhang et al.'s complementary or common; embedder "
            "fine-tunes the shipped depth model; FILE.py:CLASS is a fusion of your own."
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
    overwrite: options.Overwrite = False,
    backbone: Annotated[str | None, _network(help=f"{', '.join(BACKBONES)}.")] = None,
    depth_backbone: Annotated[
        config.DepthBackbone | None, _network(help="embedder makes it the shipped depth model.")
    ] = None,
    weights: Annotated[
        str | None, _network(help="Start from a hub name, a file, a checkpoint, or random.")
    ] = None,
    freeze: Annotated[
        bool | None, _network(help="Keep the backbones fixed, and compute their features once.")
    ] = None,
    modality: Annotated[config.Modality | None, _network(help="One stream alone, or both.")] = None,
    siamese: Annotated[bool | None, _network(help="One backbone for both streams.")] = None,
    input_size: Annotated[int | None, _network(help="The side of the network's input.")] = None,
    normalise: Annotated[
        config.Normalisation | None, _network(help="Pixel mean and scale. Default: the weights'.")
    ] = None,
    depth_encoding: Annotated[
        config.DepthEncoding | None, _network(help="How depth becomes an image.")
    ] = None,
    margin: Annotated[
        float | None,
        _network(help="ArcFace's margin in radians, such as 0.3. Default: none; pretrained, 0.4."),
    ] = None,
    map_attention: Annotated[
        config.MapAttention | None, _attention(help="What weighs the feature maps.")
    ] = None,
    lstm_steps: Annotated[
        config.LstmSteps | None, _attention(help="49 steps (Table II), or 1024 (the text).")
    ] = None,
    lstm_layers: Annotated[int | None, _attention(help="1 to 3.")] = None,
    bidirectional: Annotated[bool | None, _attention(help="A BLSTM.")] = None,
    map_tanh: Annotated[bool | None, _attention(help="Tanh before the first gate.")] = None,
    spatial_attention: Annotated[
        config.SpatialAttention | None, _attention(help="What weighs the positions.")
    ] = None,
    spatial_kernel: Annotated[int | None, _attention(help="Its kernel's side.")] = None,
    gate: Annotated[
        config.Gate | None, _attention(help="As in the equations, or as in Table II.")
    ] = None,
    head: Annotated[str | None, _attention(help="Widths, such as 2048,1024,512.")] = None,
    dropout: Annotated[float | None, _attention(help="After each of those.")] = None,
    fusion: Annotated[
        config.Fusion | None, _complementary(help="complementary: loss 4, or one of the baselines.")
    ] = None,
    features: Annotated[int | None, _complementary(help="FC1024's width.")] = None,
    auxiliary_weight: Annotated[
        float | None, _complementary(help="The weight of losses 1 and 2.")
    ] = None,
    epochs: Annotated[int | None, _schedule(help="Train for this many epochs.")] = None,
    steps: Annotated[int | None, _schedule(help="Train for this many batches.")] = None,
    batch_size: Annotated[
        int | None, _schedule(help="Captures in a batch, over all ranks.")
    ] = None,
    optimiser: Annotated[Optimiser | None, _schedule(help="SGD has a momentum of 0.9.")] = None,
    rate: Annotated[float | None, _schedule(help="The learning rate at the start.")] = None,
    backbone_rate: Annotated[
        float | None, _schedule(help="The backbones' share of that rate.")
    ] = None,
    decay: Annotated[float | None, _schedule(help="The rate's factor at each decay: 0.9.")] = None,
    decay_steps: Annotated[
        int | None, _schedule(help="Batches from one decay to the next.")
    ] = None,
    weight_decay: Annotated[float | None, _schedule(help="The L2 penalty.")] = None,
    validation: Annotated[
        float | None,
        _schedule(help="Share of each subject's captures to hold out. Default: 0.125."),
    ] = None,
    patience: Annotated[
        int | None, _schedule(help="Stop after this many epochs with no better validation loss.")
    ] = None,
    factor: Factor = None,
    rotation: Rotation = None,
    shear: Shear = None,
    perspective: Perspective = None,
    mirror: Mirror = None,
    faults: Faults = None,
    pack: options.Pack = PACK,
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

    source = context.get_parameter_source("method")
    if ":" in method and source and source.name != "COMMANDLINE":
        raise BadParameter(f"code runs only if the command line names it: give --method {method}")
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
        settings=Settings(work=work, pack=pack, device=device, jobs=jobs),
    )
    if PIPED:
        context.obj.send(trained)
    else:
        trained.sets()
