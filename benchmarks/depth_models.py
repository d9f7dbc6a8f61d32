"""What the three depth models cost on one core, beside the training-free descriptor.

python benchmarks/depth_models.py
"""

import time

import cv2

from stages.geometry.frame import Frame
from stages.models.depth.embedder import DepthEmbedder
from stages.models.depth.finder import DepthFinder
from stages.models.depth.head_check import HeadCheck
from stages.models.depth.height_map import crop_at
from stages.models.embedders.descriptors import surface_normals
from stages.synth import Shot, make_person, render_depth

FACES = 64

cv2.setNumThreads(1)
frames, crops = [], []
for number in range(FACES):
    shot = Shot.random(number)
    depth, points = render_depth(make_person(number, painted=False), shot)
    frames.append(Frame(None, depth, shot.lens))
    crops.append(crop_at(frames[-1], shot.lens.project(points)))

finder, check, embedder = DepthFinder(), HeadCheck().check, DepthEmbedder()
fitted = [
    crop.with_height_map(check(frame, crop).height_map)
    for frame, crop in zip(frames, crops, strict=True)
]
for name, work in {
    "finder, on 640x480 frames": lambda: [finder(frame) for frame in frames],
    "head check, with the fit": lambda: list(map(check, frames, crops)),
    "embedder, on the check's fit": lambda: embedder(fitted),
    "embedder, on a fit of its own": lambda: embedder(crops),
    "normals descriptor": lambda: [surface_normals(crop) for crop in crops],
}.items():
    work()
    start = time.thread_time()
    work()
    print(f"{name}: {(time.thread_time() - start) / FACES * 1000:.2f} ms a face")
print(f"found in {sum(len(finder(frame)) == 1 for frame in frames)} of {FACES} frames")
