# What the scripts in this folder share. Each is run as:
#
#   bash SCRIPT [--stand-in] [options of rgbd train]
#
# Plainly, it trains at full size on the datasets in $RGBD_DATA. With --stand-in it renders a few
# made-up people in each dataset's layout and trains the small size briefly on those, which shows
# that the recipe runs and nothing more.
set -euo pipefail
HERE=$(dirname "${BASH_SOURCE[0]}")
export RGBD_WORK=${RGBD_WORK:-rgbd-work} RGBD_DATA=${RGBD_DATA:-data}
OUT=$(mktemp -d)
trap 'rm -rf "$OUT"' EXIT
STAND_IN= RENDERED= TRAIN=("$@")
if [ "${1:-}" = --stand-in ]; then
  STAND_IN=yes RGBD_DATA=$RGBD_WORK/stand-ins TRAIN=(--size small --steps 20 "${@:2}")
fi

# crops DATASET [options of align]: writes $OUT/DATASET.crops
crops() {
  local root=$RGBD_DATA/$1 size=320
  if [ "$STAND_IN" ]; then
    size=160
    [ -d "$root" ] || rgbd synth --layout "$1" --out "$root" --subjects 6 --captures 8
  fi
  if [ -e "$root/.rgbd-synth" ]; then RENDERED=yes; fi
  rgbd preprocess --dataset "$1" | rgbd align - --size $size "${@:2}" > "$OUT/$1.crops"
}

# model NAME DATASET PROTOCOL [options of train]: writes $OUT/NAME.trained, .embeddings and .json
model() {
  rgbd train "$OUT/$2.crops" --protocol "$3" "${@:4}" ${TRAIN[@]+"${TRAIN[@]}"} > "$OUT/$1.trained"
  rgbd extract "$OUT/$1.trained" > "$OUT/$1.embeddings"
  rgbd evaluate "$OUT/$1.embeddings" --protocol "$3" --json "$OUT/$1.json" > /dev/null
}

# fuse NAME [inputs and options of fuse-scores]: Zhang et al.'s equation 4; writes $OUT/NAME.json
fuse() { rgbd fuse-scores --rule accuracy --json "$OUT/$1.json" "${@:2}" > /dev/null; }

# row LABEL NAME CHANNEL PUBLISHED [PART]: prints our rank-1 beside the published one
row() { python "$HERE/row.py" "$1" "$OUT/$2.json" "${@:3}" ${RENDERED:+--stand-in}; }

heading() { printf '%s\n%-36s%-26s%8s%11s\n' "$1" model test ours published; }

# attention LABEL IIITD POSE ILLUMINATION [options of train]: a row of Uppal et al.'s Tables V to VII
attention() {
  model iiitd iiitd iiitd --method attention "${@:5}"
  row "$1" iiitd classifier "$2"
  model curtin curtin curtin --method attention "${@:5}"
  row "$1" curtin classifier "$3" pose
  row "$1" curtin classifier "$4" illumination
}
