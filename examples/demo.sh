#!/usr/bin/env bash
# All seven stages on rendered people, with no download. The figures are on synthetic data.
set -euo pipefail
export RGBD_WORK=demo/work

rgbd synth --out demo/people --subjects 12 --captures 8

# A small network learns colour and depth from nothing, on one capture of each person.
rgbd preprocess --dataset folder --root demo/people \
  | rgbd align \
  | tee demo/crops.txt \
  | rgbd augment \
  | rgbd train --method complementary --size small \
  | rgbd extract \
  | rgbd evaluate - --protocol manifest \
  | rgbd fuse-scores --rule sum --json demo/trained.json > /dev/null

# The bundled depth model needs no training.
rgbd extract demo/crops.txt --model baseline --depth-model default \
  | rgbd evaluate - --protocol manifest --json demo/bundled.json > /dev/null

rgbd compare demo/trained.json demo/trained.json demo/bundled.json \
  --channels fused,depth,depth --names "trained fusion,trained depth,bundled depth"
