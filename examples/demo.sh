#!/usr/bin/env bash
# All seven stages on rendered people, with no download. The figures are on synthetic data.
set -euo pipefail
export RGBD_WORK=demo/work

rgbd synth --out demo/people --subjects 12 --captures 8

rgbd preprocess --dataset folder --root demo/people \
  | rgbd align \
  | rgbd augment \
  | rgbd train --method complementary --size small \
  | rgbd extract \
  | rgbd evaluate - --protocol manifest --json demo/result.json \
  | rgbd fuse-scores --rule accuracy
