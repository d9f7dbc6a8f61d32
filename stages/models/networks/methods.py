"""The table of methods, and building their networks."""

import threading
from collections.abc import Callable, Mapping

import numpy as np
import torch

from stages.errors import ModelError, UsageError
from stages.models.networks.attention import AttentionNetwork
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.complementary import CommonNetwork, ComplementaryNetwork
from stages.models.networks.config import NetworkConfig
from stages.models.networks.embedder import EmbedderNetwork
from stages.models.networks.network import Network

_BUILDING = threading.Lock()
METHODS: dict[str, Callable[[NetworkConfig, int], Network]] = {
    "attention": AttentionNetwork,
    "complementary": ComplementaryNetwork,
    "common": CommonNetwork,
    "embedder": EmbedderNetwork,
}


def build_network(config: NetworkConfig, classes: int) -> Network:
    """A config's network for this many subjects, with random weights."""
    return METHODS[config.method](config, classes)


def restore_network(checkpoint: Checkpoint, weights: Mapping[str, np.ndarray]) -> Network:
    """A checkpoint's network with the weights that it holds, ready for use on the CPU."""
    try:
        with _BUILDING, torch.random.fork_rng([]):  # The weights that it draws are replaced.
            network = build_network(checkpoint.config, len(checkpoint.subjects))
        network.load_state_dict({name: torch.from_numpy(one) for name, one in weights.items()})
    except (RuntimeError, UsageError) as error:
        raise ModelError(f"{checkpoint.path} does not fit the network that it describes") from error
    return network.eval()
