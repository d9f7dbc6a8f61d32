#!/usr/bin/env bash
# Uppal et al., Table VII: layers of LSTM. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
dataset iiitd iiitd --crop box
dataset curtin curtin --crop box
heading "Uppal et al., Table VII: rank-1 in per cent"

# Its first row has the figures of Table VI's feature-map attention alone, so none has the spatial one.
attention "1 LSTM layer" 98.5 97.8 99.1 --spatial-attention none
attention "2 LSTM layers" 98.8 97.3 99.3 --spatial-attention none --lstm-layers 2
attention "3 LSTM layers" 98.1 96.6 99.5 --spatial-attention none --lstm-layers 3
attention "1 BLSTM layer" 97.9 96.4 99.0 --spatial-attention none --bidirectional
