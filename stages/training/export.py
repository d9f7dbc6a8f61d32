"""`export`: a checkpoint becomes an ONNX file, which is checked against torch before it is kept."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from stages.core.outputs import Output, OutputKind
from stages.errors import ModelError, UsageError
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.inputs import example_inputs
from stages.models.networks.methods import restore_network
from stages.models.networks.network import Network
from stages.models.runtime.imports import import_onnxruntime
from stages.models.runtime.tracing import trace

TOLERANCE = 1e-3
EXPORT = OutputKind("an export", private=True)  # Its classifier holds a vector for each person.


def export(checkpoint: Path | str, out: Path | str, *, overwrite: bool = False) -> float:
    """Write a checkpoint as ONNX.

    Its inputs, `rgb` and `depth`, are what `stages.models.networks.inputs.cut_inputs` gives, for
    any number of captures. It has one output for each channel, and its metadata holds the config
    and the classes.

    Returns:
        The largest difference between onnxruntime's outputs and torch's, as a share of the
        largest output, on a batch of another size than the one that was traced.
    """
    if Path(out).suffix.lower() != ".onnx":
        raise UsageError("`out` must name an .onnx file")
    output = Output(out, EXPORT, overwrite=overwrite)
    stored = Checkpoint.open(checkpoint)
    config = stored.config
    module = _Channels(restore_network(stored, stored.read()[0])).eval()
    examples = zip(config.modalities, example_inputs(config, 1), strict=True)
    inputs = {name: torch.from_numpy(example) for name, example in examples}
    model = trace(module, inputs, [f"channel_{name}" for name in config.channels])
    about = {"design": asdict(config), "subjects": stored.subjects, "crop": stored.crop}
    onnx.helper.set_model_props(model, {"rgbd": json.dumps(about), "checkpoint": stored.sha256})
    content = model.SerializeToString()
    difference = _difference(module, content)
    if not difference <= TOLERANCE:
        raise ModelError(f"the ONNX model differs from torch by {difference:.1e}: not written")
    output.write(content)
    return difference


class _Channels(nn.Module):
    """A network with one argument for each modality and one result for each channel."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        channels = self.network(inputs).channels
        return [channels[name] for name in self.network.config.channels]


def _difference(module: _Channels, content: bytes) -> float:
    config = module.network.config
    inputs = example_inputs(config, 3)
    session = import_onnxruntime().InferenceSession(content, providers=["CPUExecutionProvider"])
    found = session.run(None, dict(zip(config.modalities, inputs, strict=True)))
    with torch.inference_mode():
        wanted = [one.numpy() for one in module(*map(torch.from_numpy, inputs))]
    shares = [
        np.abs(one - other).max() / max(np.abs(other).max(), 1e-12)
        for one, other in zip(found, wanted, strict=True)
    ]
    return float(np.max(shares))
