#!/usr/bin/env bash
# Uppal et al., Table V: the modules. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
dataset iiitd iiitd --crop box
dataset curtin curtin --crop box
heading "Uppal et al., Table V: rank-1 in per cent"

plain=(--map-attention none --spatial-attention none)
attention "Colour alone" 94.1 92.5 93.2 "${plain[@]}" --modality rgb
attention "Depth alone" 68.5 60.2 63.2 "${plain[@]}" --modality depth
attention "Concatenation" 95.4 92.6 94.2 "${plain[@]}"
attention "Feature-map attention" 96.4 97.5 98.3 --spatial-attention none
attention "Spatial attention" 96.2 96.7 97.3 --map-attention none
attention "Two-level attention" 99.4 98.1 99.1
