#!/usr/bin/env bash
# Train with several processes: one for each GPU, or on CPUs through gloo.
# Usage: torchrun.sh FOLDER RANKS [options of rgbd train]
#
# Only the first rank reads stdin and writes the pipe, so torchrun stands where `rgbd` would.
# On several machines, which must share the work folder, give each the same --nnodes and
# --master-addr and its own --node-rank; the pipe then runs through node 0.
set -euo pipefail

rgbd preprocess --root "$1" | rgbd align - \
  | torchrun --nproc-per-node "$2" --master-addr 127.0.0.1 --master-port "${PORT:-29500}" \
    -m rgbdcli train - "${@:3}" \
  | rgbd extract - | rgbd evaluate - --protocol manifest
