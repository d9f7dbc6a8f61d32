"""The library as a Python program meets it."""

import subprocess
import sys
from dataclasses import replace

import pytest

import stages
from stages.errors import UsageError
from stages.evaluate import evaluate

HOST = """
import gc, logging, sys, threading, warnings
import numba, numpy, torch, h5py, cv2, scipy.sparse, PIL.Image, onnx, onnxruntime

def state():
    return list(warnings.filters), torch.get_num_threads(), cv2.getNumThreads(), gc.get_threshold()

torch.set_num_threads(3)
before = state()
from stages import Recogniser, Settings, evaluate_captures
from stages.models.runtime.torch_runtime import one_thread
from stages.models.runtime.trials import try_openvino

evaluate_captures(sys.argv[1], model="baseline", depth_model="default", settings=Settings(jobs=1))
try_openvino()
with one_thread:
    assert torch.get_num_threads() == 1
assert state() == before, (state(), before)
assert None not in sys.modules.values() and not logging.getLogger().handlers
assert not [name for name in sys.modules if "openvino_telemetry" in name]
assert callable(sys.modules["openvino"].convert_model)
import numba.np.arraymath
assert numba.np.arraymath._HAVE_BLAS
"""


def test_every_public_name_loads_but_not_before_it_is_used():
    for name in stages.__all__:
        assert getattr(stages, name).__name__ == name
    program = "import sys; from stages import RgbdError, Settings; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"False\n"


def test_one_call_turns_files_into_metrics(rendered, stored, settings):
    settings = replace(settings, work=stored["crops"].manifest.parents[2])
    evaluation = stages.evaluate_captures(str(rendered), model="baseline", settings=settings)
    assert evaluation.result["probes"] == 48
    assert evaluation.main.rank1 == evaluation.result["results"]["fused"]["rank1"] > 0.5


def test_the_saved_output_of_a_command_is_a_source(stored, settings, tmp_path):
    saved = tmp_path / "embeddings.txt"
    with pytest.raises(stages.RgbdError, match="there is no file"):
        evaluate(saved, settings=settings)
    lines = ["#: begin extract", *map(str, stored["embeddings"].files)]
    saved.write_text("\n".join([*lines, "#: end extract"]))
    assert evaluate(str(saved), settings=settings).result["probes"] == 48
    saved.write_text("\n".join(lines))
    with pytest.raises(stages.RgbdError, match="broke off"):
        evaluate(saved, settings=settings)


def test_wrong_settings_are_named_as_arguments():
    with pytest.raises(UsageError, match="`precision` must be one of auto, float32"):
        stages.Settings(precision="float16")
    with pytest.raises(UsageError, match="`root`"):
        stages.evaluate_captures()


def test_the_host_process_is_left_alone(rendered, shell):
    done = shell(f'python -c "$HOST" {rendered}', HOST=HOST)
    assert done.returncode == 0, done.stderr
    assert done.stdout == ""
