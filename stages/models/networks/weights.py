"""Loading starting weights into a network's backbones."""

import re
from pathlib import Path

import h5py
import onnx
import torch
from torch import Tensor, nn

from stages.errors import ModelError
from stages.models.embedders.inputs import InputFormat
from stages.models.networks.embedder import EmbedderNetwork
from stages.models.networks.initial_weights import KERAS_SUFFIX, InitialWeights
from stages.models.networks.network import HeightMapTrunk, Network, Trunk
from stages.models.networks.streams import COLOUR_SHAPE, ColourStream
from stages.models.networks.tensors import opened
from stages.models.runtime.signature import read_signature

# What timm and torchvision call FC6.
_FC6 = ("pre_logits.fc1", "classifier.0", "classifier.1", "fc6")


def load_initial_weights(network: Network, initial: InitialWeights) -> dict[str, set[str]]:
    """Fill every backbone. Returns the captures behind the weights, if `train` made them."""
    if network.config.height_maps:
        _load_embedder(network)
    if initial.random:
        return {}
    if initial.whole_model:
        _load_pixel_format(network.trunk("rgb"), initial.file)
        return {}
    seen: dict[str, set[str]] = {}
    if initial.checkpoint:
        arrays, seen = initial.checkpoint.read()
        stored = {name: torch.from_numpy(array) for name, array in arrays.items()}
    elif initial.file.suffix.lower() == KERAS_SUFFIX:
        stored = _read_keras(initial.file)
    else:
        with opened(initial.file, "pt") as file:
            stored = {name: file.get_tensor(name) for name in file.offset_keys()}
    tuned = bool(initial.checkpoint and initial.checkpoint.config.height_maps)
    for name, trunk in network.trunks.items():
        backbone, of_height_maps = network.trunk(name).backbone, isinstance(trunk, HeightMapTrunk)
        if of_height_maps and not tuned:
            continue
        streams = [name, "shared", "rgb"] if of_height_maps or not tuned else ["rgb"]
        own = _stream_of(stored, streams) if initial.checkpoint else _renamed(stored, backbone)
        _fill(backbone, own, f"{initial.label} does not fit the backbone {network.config.backbone}")
    return seen


def _load_embedder(network: Network) -> None:
    from stages.models.depth.storage import load_relief_net

    shipped = load_relief_net()
    used = shipped if network.config.pretrained else shipped.features
    network.trunk("depth").backbone.load_state_dict(used.state_dict())
    if isinstance(network, EmbedderNetwork):
        network.head.load_state_dict(shipped.state_dict(), strict=False)


def _load_pixel_format(stream: Trunk, model: Path) -> None:
    """A colour stream has its model's weights from the start, but not its scale of pixels."""
    assert isinstance(stream, ColourStream)
    scaling = InputFormat.of(read_signature(model), model).scaling
    stream.order.copy_(torch.tensor([2, 1, 0] if scaling.order == "BGR" else [0, 1, 2]))
    stream.mean.copy_(torch.tensor(scaling.mean))
    stream.deviation.copy_(torch.tensor(scaling.std))


def read_colour_model(initial: InitialWeights) -> onnx.ModelProto | None:
    """The graph of a colour stream, if the initial weights are a whole model."""
    if not initial.whole_model:
        return None
    if [shape[1:] for shape in read_signature(initial.file).inputs] != [COLOUR_SHAPE]:
        raise ModelError(f"{initial.file} must take RGB pictures of shape {COLOUR_SHAPE}")
    return onnx.load(initial.file)


def _stream_of(stored: dict[str, Tensor], streams: list[str]) -> dict[str, Tensor]:
    """The backbone of the first of these streams that a checkpoint has."""
    for name in streams:
        prefix = f"trunks.{name}.backbone."
        if own := {k.removeprefix(prefix): v for k, v in stored.items() if k.startswith(prefix)}:
            break
    return own


def _renamed(stored: dict[str, Tensor], backbone: nn.Module) -> dict[str, Tensor]:
    """Add our names for VGG-Face's conv1_1 to conv5_3, and for FC6."""
    theirs = sorted({name[:7] for name in stored if re.match(r"conv\d_\d\.", name)})
    ours = [name for name, layer in backbone.named_modules() if isinstance(layer, nn.Conv2d)]
    names = dict(zip(theirs, ours, strict=False)) | dict.fromkeys(_FC6, "fc6.0")
    return stored | {
        f"{new}.{part}": stored[f"{old}.{part}"]
        for old, new in names.items()
        for part in ("weight", "bias")
        if f"{old}.{part}" in stored
    }


def _fill(backbone: nn.Module, stored: dict[str, Tensor], complaint: str) -> None:
    state = backbone.state_dict()
    for name, wanted in state.items():
        found = stored.get(name)
        if name.startswith("fc6.") or name.endswith("num_batches_tracked"):  # Both are optional.
            if found is not None and found.numel() == wanted.numel():
                wanted.copy_(found.reshape(wanted.shape))
            continue
        if found is None:
            raise ModelError(f"{complaint}: it has no {name}")
        if found.ndim == wanted.ndim == 4 and (found.shape[1], wanted.shape[1]) == (3, 4):
            found = torch.cat([found, found.mean(1, keepdim=True)], 1)  # Depth starts as grey.
        if found.shape != wanted.shape:
            raise ModelError(
                f"{complaint}: {name} is {tuple(found.shape)}, not {tuple(wanted.shape)}"
            )
        wanted.copy_(found)


def _read_keras(path: Path) -> dict[str, Tensor]:
    """The convolutions of a keras-vggface file, turned from Keras's axes to torch's."""
    stored = {}

    def visit(name: str, item: object) -> None:
        layer = re.search(r"conv\d_\d", name)
        if layer and isinstance(item, h5py.Dataset) and item.size <= 3 * 3 * 512 * 512:
            values = torch.from_numpy(item[()])
            if values.ndim == 4:
                stored[f"{layer[0]}.weight"] = values.permute(3, 2, 0, 1)
            else:
                stored[f"{layer[0]}.bias"] = values

    try:
        with h5py.File(path, "r") as file:
            file.visititems(visit)
    except (OSError, TypeError, RuntimeError) as error:
        raise ModelError(f"{path} is damaged, or is not a Keras weights file") from error
    return stored
