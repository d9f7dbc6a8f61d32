"""The table of methods, and building their networks."""

import threading
from collections.abc import Callable, Mapping

import numpy as np
import onnx
import torch

from stages.errors import ModelError, UsageError
from stages.models.networks.attention import AttentionNetwork
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.complementary import CommonNetwork, ComplementaryNetwork
from stages.models.networks.config import NetworkConfig
from stages.models.networks.embedder import EmbedderNetwork
from stages.models.networks.network import Network
from stages.models.networks.own import OwnNetwork
from stages.models.networks.pretrained import PretrainedAttention, PretrainedComplementary
from stages.models.networks.streams import ColourStream, DepthStream, Stream
from stages.models.networks.user_code import UserCode

METHODS: dict[str, Callable[[NetworkConfig, int], Network]] = {
    "attention": AttentionNetwork,
    "complementary": ComplementaryNetwork,
    "common": CommonNetwork,
    "embedder": EmbedderNetwork,
}
PRETRAINED: dict[str, Callable[[NetworkConfig, int, Mapping[str, Stream]], Network]] = {
    "attention": PretrainedAttention,
    "complementary": PretrainedComplementary,
}
_SKELETON = "trunks.rgb.backbone.skeleton"
_BUILDING = threading.Lock()


def build_network(
    config: NetworkConfig,
    classes: int,
    colour_model: onnx.ModelProto | None = None,
    code: UserCode | None = None,
) -> Network:
    """A config's network for this many subjects, with random weights.

    Args:
        colour_model: For the preset `pretrained`: the colour stream, which keeps its weights.
        code: For the method `own`.
    """
    if not config.pretrained:
        return METHODS[config.method](config, classes)
    streams: dict[str, Stream] = {}
    if colour_model:
        streams["rgb"] = ColourStream(colour_model)
    if "depth" in config.modalities:
        streams["depth"] = DepthStream()
    if code:
        return OwnNetwork(config, classes, streams, code)
    return PRETRAINED[config.method](config, classes, streams)


def restore_network(checkpoint: Checkpoint, weights: Mapping[str, np.ndarray]) -> Network:
    """A checkpoint's network with the weights that it holds, ready for use on the CPU."""
    skeleton = weights.get(_SKELETON)
    colour_model = None if skeleton is None else onnx.load_from_string(skeleton.tobytes())
    try:
        with _BUILDING, torch.random.fork_rng([]):  # The weights that it draws are replaced.
            network = build_network(checkpoint.config, len(checkpoint.subjects), colour_model)
        network.load_state_dict({name: torch.from_numpy(one) for name, one in weights.items()})
    except (RuntimeError, UsageError) as error:
        raise ModelError(f"{checkpoint.path} does not fit the network that it describes") from error
    return network.eval()
