#!/usr/bin/env bash
# The CUDA tests, then every command on a GPU. Needs RGBD_PACK to name a pack's folder.
# The target for `extract` is a function time within 1.25 times its floor.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${RGBD_PACK:?must name the folder of an InsightFace pack}"
python -c 'from stages.models.runtime.device import choose_onnx_gpu; choose_onnx_gpu("cuda")'
pytest -m cuda
python benchmarks/commands.py --device cuda --counts 10000 --sizes 640x480
