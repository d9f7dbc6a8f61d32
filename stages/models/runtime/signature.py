"""What an ONNX file says of the model in it."""

from dataclasses import dataclass
from pathlib import Path

from stages.errors import ModelError
from stages.models.runtime.imports import import_onnxruntime

Shape = tuple[int | None, ...]


@dataclass(frozen=True)
class Signature:
    """A model's inputs and outputs, where None is a size that may vary, and its own properties."""

    inputs: list[Shape]
    outputs: list[Shape]
    metadata: dict[str, str]


def read_signature(path: Path) -> Signature:
    """Read an ONNX file. Raises ModelError if it is not one, or not all of one."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # Errors only.
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # Its exceptions share no narrower base.
        raise ModelError(f"{path} is not a whole ONNX model ({error})") from error
    inputs, outputs = (
        [tuple(n if isinstance(n, int) and n > 0 else None for n in port.shape) for port in ports]
        for ports in (session.get_inputs(), session.get_outputs())
    )
    return Signature(inputs, outputs, session.get_modelmeta().custom_metadata_map)


def normalises_input(path: Path) -> bool:
    """Whether the graph first shifts and scales its input, as InsightFace's MXNet models do."""
    import onnx  # Takes longer to import than a model takes to load.

    nodes = onnx.load_model(path, load_external_data=False).graph.node
    first = [node.op_type for node in nodes if node.op_type not in ("Constant", "Identity")]
    return first[:2] in (["Sub", "Mul"], ["Sub", "Div"])
