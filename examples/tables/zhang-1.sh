#!/usr/bin/env bash
# Zhang et al., Table I: backbones. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
crops lock3dface
heading "Zhang et al., Table I: rank-1 in per cent. Theirs is on their own dataset, not Lock3DFace"

backbone() {
  model separate lock3dface lock3dface-zhang --method complementary --backbone "$1" --fusion separate
  row "$1: colour" separate rgb "$2"
  row "$1: depth" separate depth "$3"
  fuse fused "$OUT/separate.json"
  row "$1: score fusion" fused fused "$4"
  model joint lock3dface lock3dface-zhang --method complementary --backbone "$1"
  fuse fused "$OUT/joint.json"
  row "$1: complementary" fused fused "$5"
}
backbone inception-v2 89.9 88.9 96.8 97.3
backbone alexnet 69.7 76.9 89.7 90.5
backbone vgg16 71.4 78.3 90.4 92.8
