"""`export`: a checkpoint becomes an ONNX file, which is checked against torch before it is kept."""

import json
from dataclasses import asdict
from pathlib import Path

import onnx

from stages.core.outputs import Output, OutputKind
from stages.errors import UsageError
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.exported import GRAPH, to_onnx
from stages.models.networks.methods import restore_network

EXPORT = OutputKind("an export", private=True)  # Its classifier holds a vector for each person.


def export(checkpoint: Path | str, out: Path | str, *, overwrite: bool = False) -> float:
    """Write a checkpoint as ONNX.

    Its inputs, `rgb` and `depth`, are what `stages.models.networks.inputs.cut_inputs` gives, for
    any number of captures. It has one output for each channel, and its metadata holds the config,
    the classes and any licence that applies.

    Returns:
        The largest difference between onnxruntime's outputs and torch's, as a share of the
        largest output. It is 0 for a user's own network, which is stored and run as ONNX.
    """
    if Path(out).suffix.lower() != ".onnx":
        raise UsageError("`out` must name an .onnx file")
    output = Output(out, EXPORT, overwrite=overwrite)
    stored = Checkpoint.open(checkpoint)
    weights = stored.read()[0]
    if stored.config.method == "own":
        content, difference = weights[GRAPH].tobytes(), 0.0
    else:
        content, difference = to_onnx(restore_network(stored, weights))
    model = onnx.load_from_string(content)
    described = {"design": asdict(stored.config), "subjects": stored.subjects, "crop": stored.crop}
    properties = {"rgbd": json.dumps(described), "checkpoint": stored.sha256}
    if "licence" in stored.training:
        properties["licence"] = stored.training["licence"]
    onnx.helper.set_model_props(model, properties)
    output.write(model.SerializeToString())
    return difference
