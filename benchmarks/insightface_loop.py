"""The peer: a plain InsightFace script from files to rank-1, on colour alone.

python benchmarks/insightface_loop.py stock|tuned DATASET PACK RESULT.json
"""

import csv
import json
import os
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import cv2
import numpy as np
import onnxruntime
from insightface.app import FaceAnalysis


def main(mode, dataset, pack, result):
    options, preparation = {}, {}
    if mode == "tuned":
        options["sess_options"] = onnxruntime.SessionOptions()
        options["sess_options"].add_session_config_entry("session.intra_op.allow_spinning", "0")
        preparation["det_size"] = (320, 320)
    app = FaceAnalysis(pack, allowed_modules=["detection", "recognition"], **options)
    app.prepare(ctx_id=0, **preparation)

    with Path(dataset, "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    embeddings = np.zeros((len(rows), 512), np.float32)
    for number, row in enumerate(rows):
        image = cv2.imread(f"{dataset}/{row['rgb']}")
        cv2.imread(f"{dataset}/{row['depth']}", cv2.IMREAD_UNCHANGED)
        if faces := app.get(image):
            embeddings[number] = faces[0].normed_embedding

    subject, role = (np.array([row[name] for row in rows]) for name in ("subject", "role"))
    scores = embeddings[role == "probe"] @ embeddings[role == "gallery"].T
    named = subject[role == "gallery"][scores.argmax(axis=1)]
    right = (named == subject[role == "probe"]) & scores.any(axis=1)
    Path(result).write_text(json.dumps({"results": {"rgb": {"rank1": right.mean()}}}))


if __name__ == "__main__":
    main(*sys.argv[1:])
