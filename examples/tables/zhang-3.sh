#!/usr/bin/env bash
# Zhang et al., Table III: colour probes against other galleries. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
for dataset in iiitd lock3dface; do crops $dataset; done
heading "Zhang et al., Table III: rank-1 in per cent. Their Lock3DFace split is not ours"

dataset() {
  model joint "$1" "$2" --method complementary
  row "Colour against colour" joint rgb "$3"
  model common "$1" "$2" --method common
  rgbd evaluate "$OUT/common.embeddings" --protocol "$2" --probe-modality rgb \
    --gallery-modality depth --json "$OUT/crossed.json" > /dev/null
  row "Colour against depth" crossed rgb-to-depth "$4"
  fuse fused "$OUT/joint.json" "$OUT/crossed.json" --channels 1.rgb,2.rgb-to-depth
  row "Colour against RGB-D" fused fused "$5"
}
dataset iiitd iiitd 99.0 65.3 98.7
dataset lock3dface lock3dface-zhang 90.4 57.8 90.7
