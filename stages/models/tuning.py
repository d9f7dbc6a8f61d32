"""A rewrite of OpenVINO graphs that makes them faster and leaves their output as it is."""

from typing import Any

import numpy as np

from stages.models.imports import import_openvino

VECTOR_WIDTH = 8


def widen_narrow_groups(graph: Any) -> None:
    """Merge convolution groups too narrow for the processor's vectors, with zeros between them.

    MobileFaceNet has one such layer, of two channels a group, which takes a fifth of its time.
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
