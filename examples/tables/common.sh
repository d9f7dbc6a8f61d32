# What the scripts in this folder share. Each is run as:
#
#   bash SCRIPT [--stand-in] [options of rgbd train --preset paper]
#
# Plainly, it trains at full size on the datasets in $RGBD_DATA. With --stand-in it renders a few
# made-up people in each dataset's layout and trains briefly on those, which shows that the recipe
# runs and nothing more. Each run's result stays in results/SCRIPT, as NAME.PRESET.json.
set -euo pipefail
HERE=$(dirname "${BASH_SOURCE[0]}")
export RGBD_WORK=${RGBD_WORK:-rgbd-work} RGBD_DATA=${RGBD_DATA:-data}
OUT=results/$(basename "$0" .sh)
STAND_IN= RENDERED= PAPER=(--preset paper "$@") PRETRAINED=(--preset pretrained)
if [ "${1:-}" = --stand-in ]; then
  STAND_IN=yes RGBD_DATA=$RGBD_WORK/stand-ins OUT=$OUT-stand-in
  PAPER=(--preset paper --size small --steps 20 "${@:2}") PRETRAINED+=(--factor 2 --epochs 1)
fi
mkdir -p "$OUT"

# dataset DATASET PROTOCOL [options of align, for the paper's networks]
# Cuts the crops of both presets, and scores the default models as PROTOCOL.untrained.json.
dataset() {
  local root=$RGBD_DATA/$1 size=320
  if [ "$STAND_IN" ]; then
    size=160
    [ -d "$root" ] || rgbd synth --layout "$1" --out "$root" --subjects 6 --captures 8
  fi
  if [ -e "$root/.rgbd-synth" ]; then RENDERED=yes; fi
  rgbd preprocess --dataset "$1" > "$OUT/$2.frames"
  rgbd align "$OUT/$2.frames" --size $size "${@:3}" > "$OUT/$2.paper.crops"
  rgbd align "$OUT/$2.frames" > "$OUT/$2.pretrained.crops"
  score "$2.untrained" "$2" "$OUT/$2.pretrained.crops"
}

# score RUN PROTOCOL [inputs and options of extract]: writes RUN.embeddings and RUN.json
score() {
  rgbd extract "${@:3}" > "$OUT/$1.embeddings"
  rgbd evaluate "$OUT/$1.embeddings" --protocol "$2" --json "$OUT/$1.json" > /dev/null
}

# trained PRESET NAME PROTOCOL [options of train]
trained() {
  rgbd train "$OUT/$3.$1.crops" --protocol "$3" "${@:4}" > "$OUT/$2.$1.trained"
  score "$2.$1" "$3" "$OUT/$2.$1.trained"
}

# paper NAME PROTOCOL [options of train]: a network that the pretrained streams cannot form
paper() { trained paper "$@" "${PAPER[@]}"; }

# both NAME PROTOCOL [options of train]: a network under each preset
both() {
  paper "$@"
  trained pretrained "$@" "${PRETRAINED[@]}"
}

# fuse NAME CHANNELS INPUT...: Zhang et al.'s equation 4, under each preset that all inputs have.
# As in the paper, its weights are the accuracies on the test probes.
fuse() {
  local preset input files
  for preset in paper pretrained; do
    files=()
    for input in "${@:3}"; do
      [[ $input == *.untrained ]] || input=$input.$preset
      [ -e "$OUT/$input.json" ] || continue 2
      files+=("$OUT/$input.json")
    done
    rgbd fuse-scores "${files[@]}" --channels "$2" --rule accuracy --normalise none \
      --weights-from-probes --json "$OUT/$1.$preset.json" > /dev/null
  done
}

# row LABEL NAME CHANNEL PUBLISHED [PART]: prints our rank-1 beside the published one
row() { python "$HERE/row.py" "$1" "$OUT/$2" "${@:3}" ${RENDERED:+--stand-in}; }

heading() {
  printf '%s\n%-34s%-22s%7s%12s%11s%11s\n' "$1" model test paper pretrained untrained published
}

# attention LABEL IIITD POSE ILLUMINATION [options of train]: a row of Uppal et al.'s Tables V to VII
attention() {
  local name=${1//[^[:alnum:]]/-}
  both "iiitd-$name" iiitd --method attention "${@:5}"
  row "$1" "iiitd-$name" classifier "$2"
  both "curtin-$name" curtin --method attention "${@:5}"
  row "$1" "curtin-$name" classifier "$3" pose
  row "$1" "curtin-$name" classifier "$4" illumination
}
