"""`extract`, its runtimes and devices, and users' own models."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from stages.errors import ModelError, ShardError
from stages.extract import extract
from stages.models.pack import pack_file
from stages.models.runtime import device
from stages.models.runtime.imports import import_onnxruntime
from stages.models.runtime.sessions import Session
from stages.models.runtime.tuning import in_half_precision
from stages.shards.file import Shard
from stages.shards.stream import Stream


def write_model(path, shape, operator="Identity", **metadata):
    """A model whose embedding is its input, after one operator."""
    graph = helper.make_graph(
        [helper.make_node(operator, ["x"], ["y"]), helper.make_node("Flatten", ["y"], ["z"])],
        "echo",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("z", TensorProto.FLOAT, None)],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def embed(stored, settings, **options):
    return extract(stored["crops"].files[0], settings=settings, **options).finish().read()


def cosines(one, other):
    return (one * other).sum(1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)


def test_the_pack_embeds_as_insightface_does(stored, settings, pack):
    import_onnxruntime()
    from insightface.model_zoo import get_model

    theirs = get_model(str(pack_file(pack, "embedder")), providers=["CPUExecutionProvider"])
    faces = stored["crops"].shards[0].read()["rgb"][:, 24:136, 24:136, ::-1]
    for precision, least in (("float32", 0.99999), ("auto", 0.999)):
        ours = embed(stored, replace(settings, pack=pack, precision=precision))["embeddings/rgb"]
        assert cosines(ours, theirs.get_feat(list(faces.copy()))).min() > least


@pytest.mark.skipif(not device.has_bfloat16(), reason="this processor has no bfloat16")
def test_each_precision_is_recorded_and_has_its_own_shards(shell, stored, pack):
    line = f"rgbd extract {stored['crops'].files[0]} --pack {pack} --device cpu --precision"
    outputs = (shell(f"{line} {precision}").stdout for precision in ("auto", "float32"))
    short, full = (Shard.open(Path(output.splitlines()[1])) for output in outputs)
    recorded = [shard.header.history[-1].options["precision"] for shard in (short, full)]
    assert recorded == ["bfloat16", "float32"]
    assert not np.allclose(short.read()["embeddings/rgb"], full.read()["embeddings/rgb"], atol=1e-4)


def test_the_half_precision_graph_keeps_the_embedding(stored, pack):
    model = pack_file(pack, "embedder")
    faces = stored["crops"].shards[0].read()["rgb"][:4, 24:136, 24:136].transpose(0, 3, 1, 2)
    batch = np.ascontiguousarray(faces / 127.5 - 1, np.float32)
    half, full = (Session(graph)(batch)[0] for graph in (in_half_precision(model), model))
    assert (half != full).any()
    assert cosines(half, full).min() > 0.999


@pytest.mark.cuda
def test_cuda_agrees_with_the_cpu(stored, settings, pack, tmp_path):
    on_cpu = embed(stored, replace(settings, pack=pack, precision="float32"))
    on_gpu = embed(stored, replace(settings, pack=pack, device="cuda", work=tmp_path / "gpu"))
    for channel in ("embeddings/rgb", "embeddings/depth"):
        assert np.nanmin(cosines(on_cpu[channel], on_gpu[channel])) > 0.999


def test_a_users_model_gets_the_pixels_that_it_asks_for(stored, settings, tmp_path):
    face = stored["crops"].shards[0].read()["rgb"][0, 24:136, 24:136]
    usual = write_model(tmp_path / "usual.onnx", ["n", 3, 112, 112])
    own = write_model(
        tmp_path / "own.onnx", [1, 112, 112, 3], mean="0", std="1", channel_order="BGR"
    )
    seen = embed(stored, settings, model=usual)["embeddings/rgb"][0]
    np.testing.assert_allclose(seen, face.transpose(2, 0, 1).ravel() / 127.5 - 1, atol=1e-6)
    seen = embed(stored, settings, model=own)["embeddings/rgb"][0]
    np.testing.assert_array_equal(seen, face[..., ::-1].ravel())


def test_a_changed_model_file_is_not_served_from_the_last_run(stored, settings, tmp_path):
    model = write_model(tmp_path / "mine.onnx", [1, 1, 8, 8])
    first = extract(stored["crops"], model=model, settings=settings).finish()
    write_model(model, [1, 1, 8, 8], "Neg")
    second = extract(stored["crops"], model=model, settings=settings).finish()
    np.testing.assert_array_equal(first.read()["embeddings/rgb"], -second.read()["embeddings/rgb"])
    with pytest.raises(ShardError, match="different models"):
        Stream.of([first, second]).finish().require("embeddings")


def test_an_embedding_that_is_not_finite_is_a_failure(stored, settings, tmp_path):
    model = write_model(tmp_path / "log.onnx", [1, 3, 8, 8], "Log", mean="300")
    table = embed(stored, settings, model=model)
    assert all("not finite" in error for error in table["rgb_error"])
    assert not any(table["depth_error"])


def test_a_named_gpu_that_is_missing_is_an_error(shell, stored):
    done = shell(f"rgbd extract --model baseline --device cuda:99 {stored['crops'].manifest}")
    assert done.returncode == 1
    assert "cuda:99" in done.stderr


def test_a_gpu_without_its_runtime_is_never_passed_over_in_silence(monkeypatch, caplog):
    monkeypatch.setattr(device, "count_gpus", lambda: 1)
    monkeypatch.setattr(import_onnxruntime(), "get_available_providers", lambda: ["CPU"])
    assert device.choose_onnx_gpu("auto") is None
    assert "onnxruntime-gpu" in caplog.text
    with pytest.raises(ModelError, match="onnxruntime-gpu"):
        device.choose_onnx_gpu("cuda")


def test_extraction_loads_neither_torch_nor_any_telemetry(shell, stored, tmp_path):
    model = write_model(tmp_path / "mine.onnx", [1, 1, 8, 8])
    program = f"""
import os, sys
os.environ.pop('ORT_DISABLE_TELEMETRY', None)
from stages.extract import extract
extract('{stored["crops"].files[0]}', model='{model}').finish()
print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"""
    flag, *modules = shell('python -c "$PROGRAM"', PROGRAM=program).stdout.split()
    assert flag == "1"
    assert "openvino" in modules
    assert not [name for name in modules if name == "torch" or "telemetry" in name]


def test_bad_files_are_named_recorded_and_counted(shell, rendered, stored, tmp_path):
    people = shutil.copytree(rendered, tmp_path / "people")
    labels = stored["frames"].read(lambda name: name.endswith("_path"))
    cut, gone = people / labels["rgb_path"][1], people / labels["depth_path"][2]
    cut.write_bytes(cut.read_bytes()[:3000])
    gone.unlink()
    done = shell(
        "rgbd preprocess --root people | rgbd align | rgbd extract --model baseline > rows.txt; "
        "rgbd evaluate rows.txt --json result.json > /dev/null && rgbd inspect rows.txt"
    )
    results = json.loads((tmp_path / "result.json").read_text())["results"]
    assert [results[channel]["failed"] for channel in ("rgb", "depth", "fused")] == [1, 1, 0]
    for name in (labels["rgb_path"][1], labels["depth_path"][2]):
        assert done.stderr.count(name) == 1
        assert name in done.stdout


@pytest.mark.parametrize(("name", "stock"), [("rap3df-dev", 0.984), ("frames-dev", 1.0)])
def test_real_faces_are_named_as_well_as_by_insightface(
    shell, tmp_path, real_data, pack, name, stock
):
    shell(
        f"rgbd preprocess --root {real_data / name} | rgbd align | rgbd extract "
        "| rgbd evaluate --json result.json",
        RGBD_PACK=pack,
    )
    result = json.loads((tmp_path / "result.json").read_text())
    rgb, fused = (result["results"][channel]["rank1"] for channel in ("rgb", "fused"))
    one_probe = 1.05 / result["probes"]
    assert rgb >= stock - one_probe
    assert fused >= rgb - one_probe
