"""Choosing and feeding a GPU, with a stand-in for the GPU that computes on the CPU."""

import numpy as np
import pytest
from onnx import parser

from stages.errors import ModelError
from stages.models.runtime import device, sessions
from stages.models.runtime.imports import import_onnxruntime
from stages.settings import Settings

DOUBLING = parser.parse_model("""
    <ir_version: 8, opset_import: ["" : 17]>
    twice (float[n, m] x) => (float[n, m] y) {y = Add(x, x)}
""").SerializeToString()


@pytest.fixture
def started(monkeypatch):
    """The sessions started on the stand-in, with their CUDA options and the shapes they got."""
    onnxruntime, made = import_onnxruntime(), []

    class OnCuda(onnxruntime.InferenceSession):
        def __init__(self, model, options, providers, **rest):
            super().__init__(model, options, [sessions.CPU], **rest)
            self.chosen, self.shapes = providers[0][1], set()
            made.append(self)

        def get_providers(self):
            return [sessions.CUDA]

        def run(self, names, inputs):
            self.shapes.update(batch.shape for batch in inputs.values())
            return super().run(names, inputs)

    monkeypatch.setattr(device, "count_gpus", lambda: 1)
    monkeypatch.setattr(onnxruntime, "InferenceSession", OnCuda)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [sessions.CUDA])
    return made


def test_no_session_on_a_gpu_sees_its_input_change_shape(started):
    model = sessions.Session(DOUBLING, gpu=0)
    for shape in [(1, 3), (5, 3), (1, 4), (7, 3), (33, 3), (1, 3), (64, 3)]:
        batch = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
        np.testing.assert_array_equal(model(batch)[0], 2 * batch)
    assert [one.shapes for one in started] == [{(1, 3)}, {(8, 3)}, {(1, 4)}, {(64, 3)}]


def test_ever_new_shapes_do_not_start_ever_more_sessions(started):
    model = sessions.Session(DOUBLING, gpu=0)
    for width in range(1, 30):
        model(np.ones((1, width), np.float32))
    assert len(started) == sessions.GPU_SHAPES + 1


def test_only_float32_goes_without_tensor_cores(started, tmp_path):
    (tmp_path / "model.onnx").write_bytes(DOUBLING)
    for precision in ("float16", "float32"):
        sessions.load_network(tmp_path / "model.onnx", (3,), 0, precision, Settings())
    assert [one.chosen["use_tf32"] for one in started] == [1, 0]


def test_a_gpu_that_is_listed_but_cannot_start_is_left_with_a_reason(started, monkeypatch, caplog):
    assert device.choose_onnx_gpu("auto") == 0
    monkeypatch.setattr(type(started[0]), "get_providers", lambda self: [sessions.CPU])
    assert device.choose_onnx_gpu("auto") is None
    assert "cannot start CUDA" in caplog.text
    with pytest.raises(ModelError, match=r"onnxruntime-gpu\[cuda,cudnn\]"):
        device.choose_onnx_gpu("cuda")


def test_a_card_that_torch_was_not_built_for_is_left_with_a_reason(monkeypatch, caplog):
    def no_kernel(gpu):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, ...")

    monkeypatch.setattr(device, "count_gpus", lambda: 1)
    monkeypatch.setattr(device, "try_torch", no_kernel)
    assert device.choose_torch_gpu("auto") is None
    assert "no kernel image is available)" in caplog.text
    with pytest.raises(ModelError, match="no kernel image"):
        device.choose_torch_gpu("cuda:0")


def test_without_openvino_onnxruntime_embeds_in_float32(monkeypatch, tmp_path):
    for module in (device, sessions):
        monkeypatch.setattr(module, "has_openvino", lambda: False)
    (tmp_path / "model.onnx").write_bytes(DOUBLING)
    precision = device.pack_precision(None, Settings())
    model = sessions.load_network(tmp_path / "model.onnx", (3,), None, precision, Settings())
    assert (precision, type(model)) == ("float32", sessions.Session)
