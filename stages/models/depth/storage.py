"""Moves networks between torch and ONNX files that hold their large weights in 16 bits."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from stages.models.depth.networks import ReliefNet
from stages.models.depth.weights import EMBEDDER, weights_file
from stages.models.runtime.tracing import trace

HALVED = ".half"


def save_network(network: torch.nn.Module, shape: tuple[int, ...], file: Path) -> None:
    """Write a network whose samples have this shape. Its weights keep their names."""
    model = trace(network, {"input": torch.zeros(2, *shape)}, ["output"], fold_constants=False)
    for tensor in model.graph.initializer:
        if len(tensor.dims) > 1:
            name, values = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(values, name + HALVED))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    onnx.save(model, file)


def load_relief_net(file: Path | None = None) -> ReliefNet:
    """The embedder's network with the shipped weights, or a file's, ready to fine-tune."""
    stored = onnx.load(file or weights_file(EMBEDDER)).graph.initializer
    network = ReliefNet()
    counters = {name: value for name, value in network.state_dict().items() if not value.ndim}
    weights = {t.name.removesuffix(HALVED): torch.tensor(numpy_helper.to_array(t)) for t in stored}
    network.load_state_dict(counters | weights)
    return network.eval()
