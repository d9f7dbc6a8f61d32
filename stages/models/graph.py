"""What an ONNX file's graph says of the model in it."""

from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from stages.errors import ModelError

Shape = tuple[int | None, ...]


@dataclass(frozen=True)
class Signature:
    """A model's inputs and outputs; None is a size that may vary.

    Attributes:
        metadata: The file's own key-value properties.
        normalises: Whether the graph starts by shifting and scaling its input, as InsightFace's
            MXNet conversions do.
    """

    inputs: list[Shape]
    outputs: list[Shape]
    metadata: dict[str, str]
    normalises: bool


def read_signature(path: Path) -> Signature:
    """Read an ONNX file. Raises ModelError if it is not one, or not all of one."""
    try:
        model = onnx.load_model(path, load_external_data=False)
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
    except DecodeError as error:
        raise ModelError(f"{path} is not a whole ONNX model") from error
    graph = model.graph
    if not graph.output:
        raise ModelError(f"{path} is not a whole ONNX model")
    constants = {tensor.name for tensor in graph.initializer}
    first = [node.op_type for node in graph.node if node.op_type not in ("Constant", "Identity")]
    return Signature(
        inputs=[_shape(value) for value in graph.input if value.name not in constants],
        outputs=[_shape(value) for value in graph.output],
        metadata={entry.key: entry.value for entry in model.metadata_props},
        normalises=first[:2] in (["Sub", "Mul"], ["Sub", "Div"]),
    )


def _shape(value: onnx.ValueInfoProto) -> Shape:
    return tuple(d.dim_value if d.dim_value > 0 else None for d in value.type.tensor_type.shape.dim)
