#!/usr/bin/env bash
# Zhang et al., Table II: RGB-D against RGB-D. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
for dataset in iiitd lock3dface vap eurecom; do crops $dataset; done
heading "Zhang et al., Table II: rank-1 in per cent. Their Lock3DFace and VAP splits are not ours"

score() {
  if [ "$fusion" = four-channel ]; then row "$label" "$1" embedding "$2"; return; fi
  fuse fused "$OUT/$1.json"
  row "$label" fused fused "$2"
}
# EURECOM and VAP have no training set, so they get the network that Lock3DFace trained.
borrowing() {
  rgbd extract "$OUT/$1.crops" --model "$(grep '\.safetensors$' "$OUT/lock3dface.trained")" \
    | rgbd evaluate - --protocol "$1" --json "$OUT/$1.json" > /dev/null
  score "$1" "$2"
}
method() {
  label=$1 fusion=$2
  model iiitd iiitd iiitd --method complementary --fusion "$fusion"
  score iiitd "$3"
  model lock3dface lock3dface lock3dface-zhang --method complementary --fusion "$fusion"
  borrowing vap "$4"
  borrowing eurecom "$5"
  score lock3dface "$6"
}
method "Four channels" four-channel 97.6 82.2 96.0 87.3
method "Score fusion" separate 97.8 88.6 96.3 90.1
method "Complementary" joint 98.6 90.8 96.3 90.8
