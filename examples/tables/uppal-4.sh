#!/usr/bin/env bash
# Uppal et al., Table IV: CurtinFaces. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
dataset curtin curtin --crop box
heading "Uppal et al., Table IV: rank-1 in per cent"

paper resnet curtin --modality rgb --backbone resnet50 --map-attention none --spatial-attention none
row "ResNet-50, colour" resnet classifier 94.4 pose
row "ResNet-50, colour" resnet classifier 96.0 illumination
row "ResNet-50, colour" resnet classifier 95.7
both proposed curtin --method attention
row "Two-level attention" proposed classifier 97.5 pose
row "Two-level attention" proposed classifier 98.9 illumination
row "Two-level attention" proposed classifier 98.2
row "  scored by embedding" proposed embedding -
