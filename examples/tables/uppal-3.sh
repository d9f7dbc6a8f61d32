#!/usr/bin/env bash
# Uppal et al., Table III: IIIT-D's five folds. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
crops iiitd --crop box
heading "Uppal et al., Table III: rank-1 in per cent"

model resnet iiitd iiitd --modality rgb --backbone resnet50 --map-attention none --spatial-attention none
row "ResNet-50, colour" resnet classifier 95.8
model zhang iiitd iiitd --method complementary
fuse fused "$OUT/zhang.json"
row "Zhang et al." fused fused 98.6
model proposed iiitd iiitd --method attention
row "Two-level attention" proposed classifier 99.4
row "  scored by embedding" proposed embedding -
