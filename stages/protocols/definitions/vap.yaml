# Which pose number is frontal is not documented, so the gallery goes by the measured pose.
description: This toolkit's own split; each subject's most frontal capture enrols, the other 50 probe.
dataset: vap
enrol: frontal
expect: {subjects: 31, gallery: 31, probes: 1550}
published:
  - method: Complementary features (another split)
    rank1: 0.908
    source: Zhang et al. 2018, Table II
  - {method: Score fusion (another split), rank1: 0.886, source: "Zhang et al. 2018, Table II"}
