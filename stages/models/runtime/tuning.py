"""Rewrites that make a model's graph faster on one kind of device."""

from pathlib import Path
from typing import Any

import numpy as np

from stages.models.runtime.imports import import_onnxruntime, import_openvino

VECTOR_WIDTH = 8


def in_half_precision(model: Path) -> bytes:
    """An ONNX model that computes in float16, and still takes and gives float32."""
    import onnx

    import_onnxruntime()
    from onnxruntime.transformers.float16 import convert_float_to_float16

    return convert_float_to_float16(onnx.load_model(model), keep_io_types=True).SerializeToString()


def widen_narrow_groups(graph: Any) -> None:
    """Merge convolution groups too narrow for the processor's vectors, with zeros between them.

    The graph is OpenVINO's, and its output does not change. MobileFaceNet
    has one such layer, of two channels a group, which takes a fifth of its time.
    """
    for node in graph.get_ops():
        if node.get_type_name() != "GroupConvolution":
            continue
        groups, outputs, inputs, *kernel = node.input(1).get_shape()
        merged = VECTOR_WIDTH // inputs
        source = node.input_value(1).get_node()
        if source.get_type_name() == "Reshape":
            source = source.input_value(0).get_node()
        if inputs == 1 or merged < 2 or groups % merged or source.get_type_name() != "Constant":
            continue
        narrow = source.get_data().reshape(-1, merged, outputs, inputs, np.prod(kernel))
        wide = np.einsum("gaoik,ab->gaobik", narrow, np.eye(merged, dtype=narrow.dtype))
        weights = wide.reshape(-1, merged * outputs, merged * inputs, *kernel).copy()
        node.input(1).replace_source_output(import_openvino().op.Constant(weights).output(0))
    graph.validate_nodes_and_infer_types()
