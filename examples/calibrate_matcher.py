"""Fit the matcher's profiles on rendered people with simulated faults, and store them.

    python examples/calibrate_matcher.py path/to/ICT-FaceKit

It rewrites stages/scoring/profiles.json, for the InsightFace pack that RGBD_PACK names. Those
of other packs are kept.
"""

import argparse
import json
from pathlib import Path

from stages.core.hashing import file_sha256
from stages.models.pack import pack_file
from stages.scoring.profiles import FILE, VECTORS
from stages.settings import Settings
from stages.synth import load_ict
from stages.training.calibration import embedded_population, fit_profiles

PEOPLE = 80

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("face_model", type=Path, help="an unpacked copy of ICT-FaceKit")
models, settings = (load_ict(parser.parse_args().face_model), None), Settings()
populations = [embedded_population(model, PEOPLE, settings) for model in models]
fitted = fit_profiles(populations, file_sha256(pack_file(settings.pack, "embedder")))
profiles = json.loads(FILE.read_bytes()) | fitted
lines = (f" {json.dumps(key)}: {json.dumps(fields)}" for key, fields in profiles.items())
FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
for key, fields in fitted.items():
    print(key, {name: value for name, value in fields.items() if name not in VECTORS})
