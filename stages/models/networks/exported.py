"""A whole network as an ONNX model: what `export` writes, and how a user's network is stored."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from stages.errors import ModelError
from stages.models.networks.config import NetworkConfig
from stages.models.networks.inputs import example_inputs
from stages.models.networks.network import Network
from stages.models.runtime.imports import import_onnxruntime
from stages.models.runtime.tracing import trace

GRAPH = "onnx"
"""The tensor of a checkpoint that holds such a model, so that using it runs no one's code."""
TOLERANCE = 1e-3


def to_onnx(network: Network) -> tuple[bytes, float]:
    """A network on the CPU as a model, which is checked on a batch of another size.

    Returns:
        The model, and its largest difference from torch as a share of the largest output.
    """
    config, module = network.config, _Channels(network).eval()
    examples = zip(config.modalities, example_inputs(config, 2), strict=True)
    inputs = {name: torch.from_numpy(example) for name, example in examples}
    others = example_inputs(config, 3)
    try:
        model = trace(module, inputs, [f"channel_{name}" for name in config.channels])
        content = model.SerializeToString()
        found = Exported(content, config)(others).values()
    except Exception as error:  # Neither library's exceptions share a narrower base.
        raise ModelError(f"the network cannot be turned into ONNX: {error}") from error
    with torch.inference_mode():
        wanted = [one.numpy() for one in module(*map(torch.from_numpy, others))]
    shares = [
        np.abs(one - other).max() / max(np.abs(other).max(), 1e-12)
        for one, other in zip(found, wanted, strict=True)
    ]
    if not (difference := float(np.max(shares))) <= TOLERANCE:
        raise ModelError(
            f"as ONNX, the network's outputs differ by {difference:.1e}: it must not branch on its "
            "input, or draw random numbers outside training"
        )
    return content, difference


class Exported:
    """Runs such a model on one core of the CPU, for any number of threads at once."""

    def __init__(self, content: bytes, config: NetworkConfig) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self._config = config

    def __call__(self, inputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """Each channel's rows, for what `cut_inputs` gives."""
        outputs = self._session.run(None, dict(zip(self._config.modalities, inputs, strict=True)))
        return dict(zip(self._config.channels, outputs, strict=True))


class _Channels(nn.Module):
    """A network with one argument for each modality and one result for each channel."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        channels = self.network(inputs).channels
        return [channels[name] for name in self.network.config.channels]
