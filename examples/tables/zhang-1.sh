#!/usr/bin/env bash
# Zhang et al., Table I: backbones. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
dataset lock3dface lock3dface-zhang
heading "Zhang et al., Table I: rank-1 in per cent. Theirs is on their own dataset, not Lock3DFace"

# backbone TRAIN NAME FOUR-PUBLISHED-FIGURES [options of train]
backbone() {
  $1 "$2-separate" lock3dface-zhang --method complementary --fusion separate "${@:7}"
  row "$2: colour" "$2-separate" rgb "$3"
  row "$2: depth" "$2-separate" depth "$4"
  fuse "$2-separate-fused" rgb,depth "$2-separate"
  row "$2: score fusion" "$2-separate-fused" fused "$5"
  $1 "$2-joint" lock3dface-zhang --method complementary "${@:7}"
  fuse "$2-joint-fused" rgb,depth "$2-joint"
  row "$2: complementary" "$2-joint-fused" fused "$6"
}
backbone both inception-v2 89.9 88.9 96.8 97.3
backbone paper alexnet 69.7 76.9 89.7 90.5 --backbone alexnet
backbone paper vgg16 71.4 78.3 90.4 92.8 --backbone vgg16
