"""Turns a torch module into an ONNX model."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch

OPSET = 17


def trace(
    module: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    outputs: Sequence[str],
    fold_constants: bool = True,
) -> onnx.ModelProto:
    """The model for batches of any length, traced on an example of each named input."""
    traced = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The newer exporter needs a further package.
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            traced,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: "captures"} for name in (*inputs, *outputs)},
            opset_version=OPSET,
            do_constant_folding=fold_constants,
            dynamo=False,
        )
    return onnx.load_from_string(traced.getvalue())
