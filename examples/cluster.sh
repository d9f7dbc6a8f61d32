#!/usr/bin/env bash
# The per-capture stages on a Dask cluster: here a scheduler and two workers on this machine.
# On a real one, start `dask worker ADDRESS` on each node that shares the work and data folders.
set -euo pipefail
trap 'kill $(jobs -p)' EXIT

scheduler=tcp://127.0.0.1:${PORT:-8786}
dask scheduler --host "$scheduler" --no-dashboard 2> dask.log &
for _ in 1 2; do
  dask worker "$scheduler" --host 127.0.0.1 --nthreads 1 --no-dashboard 2>> dask.log &
done

rgbd synth --out cluster-people --subjects 12 --captures 5
rgbd preprocess --root cluster-people --scheduler "$scheduler" \
  | rgbd align --scheduler "$scheduler" \
  | rgbd extract --model baseline --scheduler "$scheduler" \
  | rgbd evaluate -
