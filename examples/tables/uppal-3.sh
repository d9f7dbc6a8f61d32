#!/usr/bin/env bash
# Uppal et al., Table III: IIIT-D's five folds. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
dataset iiitd iiitd --crop box
heading "Uppal et al., Table III: rank-1 in per cent"

paper resnet iiitd --modality rgb --backbone resnet50 --map-attention none --spatial-attention none
row "ResNet-50, colour" resnet classifier 95.8
both zhang iiitd --method complementary
fuse zhang-fused rgb,depth zhang
row "Zhang et al." zhang-fused fused 98.6
both proposed iiitd --method attention
row "Two-level attention" proposed classifier 99.4
row "  scored by embedding" proposed embedding -
