# Zhang et al. do not list their subjects, so this is a draw of the same size. Counts are of videos.
description: 176 subjects, drawn by seed, each enrol one neutral frame; the other 333 train.
dataset: lock3dface
test_subjects: {share: 0.3458, seed: 0}
gallery: {condition: NU}
enrol: first
expect: {subjects: 509, captures: 5711, gallery: 176}
published:
  - method: Complementary features (another draw)
    rank1: 0.908
    source: Zhang et al. 2018, Table II
  - {method: Score fusion (another draw), rank1: 0.901, source: "Zhang et al. 2018, Table II"}
  - method: VIPLFace fused with a depth network (another draw)
    rank1: 0.932
    source: Zhang et al. 2018, Table IV
