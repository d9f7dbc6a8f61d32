"""What the depth face finder and embedder cost on one core, beside the training-free descriptor.

python benchmarks/depth_models.py
"""

import time

import cv2

from stages.geometry.crop import CROP_SIZE, landmark_transform
from stages.geometry.cutting import cut_crop
from stages.geometry.frame import Frame
from stages.geometry.truncation import face_limits
from stages.models.depth.embedder import DepthEmbedder
from stages.models.depth.finder import DepthFinder
from stages.models.embedders.descriptors import surface_normals
from stages.synth import Shot, make_person, render_depth

FACES = 64

cv2.setNumThreads(1)
frames, crops = [], []
for number in range(FACES):
    shot = Shot.random(number)
    depth, points = render_depth(make_person(number, painted=False), shot)
    landmarks = shot.lens.project(points)
    frames.append(Frame(None, depth, shot.lens))
    transform = landmark_transform(landmarks, CROP_SIZE)
    crops.append(cut_crop(frames[-1], landmarks, transform, CROP_SIZE, face_limits(shot.distance)))

finder, embedder = DepthFinder(), DepthEmbedder()
for name, work in {
    "finder, on 640x480 frames": lambda: [finder(frame) for frame in frames],
    "embedder, with its fit": lambda: embedder(crops),
    "normals descriptor": lambda: [surface_normals(crop) for crop in crops],
}.items():
    work()
    start = time.thread_time()
    work()
    print(f"{name}: {(time.thread_time() - start) / FACES * 1000:.2f} ms a face")
print(f"found in {sum(len(finder(frame)) == 1 for frame in frames)} of {FACES} frames")
