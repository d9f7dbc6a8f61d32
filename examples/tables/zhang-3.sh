#!/usr/bin/env bash
# Zhang et al., Table III: colour probes against other galleries. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
dataset iiitd iiitd
dataset lock3dface lock3dface-zhang
heading "Zhang et al., Table III: rank-1 in per cent. Their Lock3DFace split is not ours"

protocol() {
  both "$1-joint" "$1" --method complementary
  row "Colour against colour" "$1-joint" rgb "$2"
  paper "$1-common" "$1" --method common
  rgbd evaluate "$OUT/$1-common.paper.embeddings" --protocol "$1" --probe-modality rgb \
    --gallery-modality depth --json "$OUT/$1-crossed.paper.json" > /dev/null
  row "Colour against depth" "$1-crossed" rgb-to-depth "$3"
  fuse "$1-fused" 1.rgb,2.rgb-to-depth "$1-joint" "$1-crossed"
  row "Colour against RGB-D" "$1-fused" fused "$4"
}
protocol iiitd 99.0 65.3 98.7
protocol lock3dface-zhang 90.4 57.8 90.7
