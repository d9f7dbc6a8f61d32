#!/usr/bin/env bash
# Zhang et al., Table IV: depth added to a strong colour model. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
crops lock3dface
heading "Zhang et al., Table IV: rank-1 in per cent. Their split is not ours, and their S1 is VIPLFace"

rgbd extract "$OUT/lock3dface.crops" \
  | rgbd evaluate - --protocol lock3dface-zhang --json "$OUT/strong.json" > /dev/null
row "S1: colour, the InsightFace pack" strong rgb 92.5
model separate lock3dface lock3dface-zhang --method complementary --fusion separate
row "S2: colour" separate rgb 90.4
row "S3: depth" separate depth 66.0
fuse fused "$OUT/strong.json" "$OUT/separate.json" --channels 1.rgb,2.depth
row "S1 + S3" fused fused 93.2
fuse fused "$OUT/separate.json"
row "S2 + S3" fused fused 90.1
model joint lock3dface lock3dface-zhang --method complementary
fuse fused "$OUT/joint.json"
row "Complementary" fused fused 90.8
