"""An ONNX face embedder as a torch module, so that any pack's network can be cut and trained."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from stages.errors import ModelError

Attributes = dict[str, Any]


def _convolve(
    given: Attributes, maps: Tensor, weight: Tensor, bias: Tensor | None = None
) -> Tensor:
    layout = given.get("strides", 1), _padding(given), given.get("dilations", 1)
    return functional.conv2d(maps, weight, bias, *layout, given.get("group", 1))


def _padding(given: Attributes) -> list[int]:
    pads = given.get("pads", [0] * 4)
    if pads[:2] != pads[2:] or given.get("auto_pad", b"").startswith(b"SAME"):
        raise ModelError("the model pads its maps unevenly, which train cannot follow")
    return pads[:2]


def _multiply(given: Attributes, rows: Tensor, weight: Tensor, bias: Tensor | float = 0) -> Tensor:
    product = rows @ (weight.T if given.get("transB") else weight)
    return given.get("alpha", 1) * product + given.get("beta", 1) * bias


def _normalise(given: Attributes, values: Tensor, *stored: Tensor) -> Tensor:
    """Always by the stored statistics, which a few people's would only make worse."""
    gain, bias, mean, variance = stored
    epsilon = given.get("epsilon", 1e-5)
    return functional.batch_norm(values, mean, variance, gain, bias, eps=epsilon)


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Conv": _convolve,
    "Gemm": _multiply,
    "MatMul": _multiply,
    "BatchNormalization": _normalise,
    "PRelu": lambda given, values, slopes: functional.prelu(values, slopes.flatten()),
    "Relu": lambda given, values: values.relu(),
    "Sigmoid": lambda given, values: values.sigmoid(),
    "Add": lambda given, one, other: one + other,
    "Sub": lambda given, one, other: one - other,
    "Mul": lambda given, one, other: one * other,
    "Div": lambda given, one, other: one / other,
    "MaxPool": lambda given, maps: functional.max_pool2d(
        maps, given["kernel_shape"], given.get("strides", 1), _padding(given)
    ),
    "GlobalAveragePool": lambda given, maps: maps.mean((2, 3), keepdim=True),
    "Flatten": lambda given, maps: maps.flatten(1),
    "Reshape": lambda given, values: values.flatten(1) if values.ndim > 2 else values,
    "Constant": lambda given: torch.tensor(numpy_helper.to_array(given["value"])),
    "Identity": lambda given, values: values,
    "Dropout": lambda given, values, *share: values,
}


class _Node(NamedTuple):
    operator: str
    attributes: Attributes
    inputs: list[str]
    output: str


class Graph(nn.Module):
    """Runs a model in two halves, which meet at the widest of its last maps.

    Attributes:
        skeleton: The model without its weights, which makes this module again, with zeros.
        shape: The (channels, side, side) of the maps between the halves.
    """

    def __init__(self, model: onnx.ModelProto, input_shape: tuple[int, ...]) -> None:
        """The weights are moved out of `model`. Raises ModelError if it cannot be followed."""
        super().__init__()
        graph = model.graph
        nodes = _needed_nodes(graph)
        statistics = {name for node in nodes for name in _statistics(node)}
        statistics |= {name for node in nodes if node.output in statistics for name in node.inputs}
        self._places: dict[str, str] = {}
        for number, tensor in enumerate(graph.initializer):
            values = _take_values(tensor)
            place = self._places[tensor.name] = f"tensor{number}"
            kind = nn.Buffer if tensor.name in statistics else nn.Parameter
            setattr(self, place, kind(values))
        self._input = next(port.name for port in graph.input if port.name not in self._places)
        varying = {self._input}
        for node in nodes:
            if varying.intersection(node.inputs):
                varying.add(node.output)
        self._nodes = [node for node in nodes if node.output in varying]
        self._fixed = {node.output: node for node in nodes if node.output not in varying}
        self.skeleton = nn.Buffer(torch.tensor(np.frombuffer(model.SerializeToString(), np.uint8)))
        try:
            self._cut, self.shape = self._find_cut(input_shape)
        except (RuntimeError, KeyError, TypeError) as error:
            raise ModelError(f"train cannot follow the model's layers: {error}") from error

    def forward(self, images: Tensor) -> Tensor:
        """The first half: from the model's input to the maps."""
        return self._run(self._nodes[: self._cut], self._input, images)

    def embed(self, maps: Tensor) -> Tensor:
        """The second half: from the maps to the embedding."""
        name = self._nodes[self._cut - 1].output
        return self._run(self._nodes[self._cut :], name, maps).flatten(1)

    def _run(self, nodes: Sequence[_Node], name: str, given: Tensor) -> Tensor:
        values = {name: given}
        last_use = {name: node for node in nodes for name in node.inputs}
        for node in nodes:
            values[node.output] = self._compute(node, values)
            values = {k: v for k, v in values.items() if last_use.get(k) is not node}
        return values[nodes[-1].output]

    def _compute(self, node: _Node, values: dict[str, Tensor]) -> Tensor:
        inputs = (values[name] if name in values else self._weight(name) for name in node.inputs)
        return _OPERATORS[node.operator](node.attributes, *inputs)

    def _weight(self, name: str) -> Tensor:
        """One that is stored, or that a node makes of stored ones alone."""
        if name in self._fixed:
            return self._compute(self._fixed[name], {})
        return getattr(self, self._places[name])

    @torch.no_grad()
    def _find_cut(self, input_shape: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
        """The number of nodes before the cut, which no other connection may cross."""
        values, cuts = {self._input: torch.zeros(1, *input_shape)}, {}
        for count, node in enumerate(self._nodes[:-1], 1):
            made = values[node.output] = self._compute(node, values)
            needed = {name for later in self._nodes[count:] for name in later.inputs}
            if made.ndim == 4 and made.shape[-1] > 1 and needed & values.keys() == {node.output}:
                cuts[count] = tuple(made.shape[1:])
        if not cuts:
            raise ModelError("the model has no feature maps for a fusion to take")
        best = max(cuts, key=lambda count: (-cuts[count][-1], cuts[count][0], count))
        return best, cuts[best]


def _needed_nodes(graph: onnx.GraphProto) -> list[_Node]:
    """Those that lead to the first output, in order."""
    needed, nodes = {graph.output[0].name}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            nodes.append(_node(node))
            needed.update(nodes[-1].inputs)
    return nodes[::-1]


def _node(node: onnx.NodeProto) -> _Node:
    if node.op_type not in _OPERATORS:
        raise ModelError(f"the model uses the ONNX operator {node.op_type}, which train lacks")
    attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
    # An embedder reshapes only to flatten, so the nodes that work out the shape are not needed.
    inputs = node.input[:1] if node.op_type == "Reshape" else node.input
    return _Node(node.op_type, attributes, [name for name in inputs if name], node.output[0])


def _statistics(node: _Node) -> list[str]:
    return node.inputs[3:] if node.operator == "BatchNormalization" else []


def _take_values(tensor: onnx.TensorProto) -> Tensor:
    """A weight's values, which leaves it with only its name and shape. Zeros, if it is so now."""
    hollow = onnx.TensorProto(name=tensor.name, dims=tensor.dims)
    if not tensor.data_type:
        return torch.zeros(tuple(tensor.dims))
    values = torch.tensor(numpy_helper.to_array(tensor), dtype=torch.float32)
    tensor.CopyFrom(hollow)
    return values
