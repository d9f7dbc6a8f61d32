#!/usr/bin/env bash
# Zhang et al., Table II: RGB-D against RGB-D. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
for name in iiitd vap eurecom; do dataset $name $name; done
dataset lock3dface lock3dface-zhang
heading "Zhang et al., Table II: rank-1 in per cent. Their Lock3DFace and VAP splits are not ours"

show() {
  if [ "$fusion" = four-channel ]; then row "$label" "$1-$fusion" embedding "$2"; return; fi
  fuse "$1-$fusion-fused" rgb,depth "$1-$fusion"
  row "$label" "$1-$fusion-fused" fused "$2"
}
# EURECOM and VAP have no training set, so they get the networks that Lock3DFace trained.
borrow() {
  local list preset
  for list in "$OUT/lock3dface-$fusion".*.trained; do
    preset=${list%.trained} && preset=${preset##*.}
    score "$1-$fusion.$preset" "$1" "$OUT/$1.$preset.crops" --model "$(grep '\.safetensors$' "$list")"
  done
  show "$1" "$2"
}
# method TRAIN LABEL FUSION FOUR-PUBLISHED-FIGURES
method() {
  label=$2 fusion=$3
  $1 "iiitd-$fusion" iiitd --method complementary --fusion "$fusion"
  show iiitd "$4"
  $1 "lock3dface-$fusion" lock3dface-zhang --method complementary --fusion "$fusion"
  borrow vap "$5"
  borrow eurecom "$6"
  show lock3dface "$7"
}
method paper "Four channels" four-channel 97.6 82.2 96.0 87.3
method both "Score fusion" separate 97.8 88.6 96.3 90.1
method both "Complementary" joint 98.6 90.8 96.3 90.8
