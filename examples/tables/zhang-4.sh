#!/usr/bin/env bash
# Zhang et al., Table IV: depth added to a strong colour model. Usage: see common.sh.
source "$(dirname "$0")/common.sh"
dataset lock3dface lock3dface-zhang
heading "Zhang et al., Table IV: rank-1 in per cent. Their split is not ours, and their S1 is VIPLFace"

row "S1: colour, the InsightFace pack" lock3dface-zhang.untrained rgb 92.5
both separate lock3dface-zhang --method complementary --fusion separate
row "S2: colour" separate rgb 90.4
row "S3: depth" separate depth 66.0
fuse s1-s3 1.rgb,2.depth lock3dface-zhang.untrained separate
row "S1 + S3" s1-s3 fused 93.2
fuse s2-s3 rgb,depth separate
row "S2 + S3" s2-s3 fused 90.1
both joint lock3dface-zhang --method complementary
fuse joint-fused rgb,depth joint
row "Complementary" joint-fused fused 90.8
