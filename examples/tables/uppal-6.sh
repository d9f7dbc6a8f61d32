#!/usr/bin/env bash
# Uppal et al., Table VI: kinds of attention. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
dataset iiitd iiitd --crop box
dataset curtin curtin --crop box
heading "Uppal et al., Table VI: rank-1 in per cent"

attention "Feature-map: dense" 96.9 96.7 98.9 --spatial-attention none --map-attention dense
attention "Feature-map: LSTM and dense" 98.5 97.8 99.1 --spatial-attention none
attention "Spatial: dense" 96.4 96.2 96.9 --map-attention none --spatial-attention dense
attention "Spatial: convolution" 97.8 96.7 97.3 --map-attention none
attention "Two-level attention" 99.4 98.1 99.1
