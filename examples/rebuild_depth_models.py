"""Rebuild the depth face finder, embedder and head check from renders of ICT-FaceKit.

    python examples/rebuild_depth_models.py path/to/ICT-FaceKit rebuilt/
    export RGBD_DEPTH_MODELS=$PWD/rebuilt

An interrupted run keeps its renders. See docs/depth-model.md.
"""

import argparse
import logging
from pathlib import Path

from stages.errors import RgbdError
from stages.settings import default_jobs
from stages.synth import load_ict
from stages.training.depth.rebuild import Rebuild

PARTS = ("finder", "embedder", "head-check")

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("face_model", type=Path, help="an unpacked copy of ICT-FaceKit")
parser.add_argument("out", type=Path, help="the folder that gets the models and the renders")
parser.add_argument("--only", choices=PARTS)
parser.add_argument("--effort", type=float, default=1.0, help="scales people and training steps")
parser.add_argument("--jobs", type=int, default=default_jobs(), help="threads that render")
given = parser.parse_args()
logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
try:
    rebuild = Rebuild(load_ict(given.face_model), given.out, given.effort, workers=given.jobs)
except RgbdError as error:
    parser.error(str(error))
for part, build in zip(PARTS, (rebuild.finder, rebuild.embedder, rebuild.head_check), strict=True):
    if given.only in (None, part):
        build()
