# Whether Zhang et al. also probe with the two profiles is not known.
description: Session 1's neutral face enrols; the other frontal states probe, by session and state.
dataset: eurecom
gallery: {session: s1, state: Neutral}
enrol: first
probes:
  state: [Neutral, Smile, OpenMouth, LightOn, OcclusionEyes, OcclusionMouth, OcclusionPaper]
expect: {subjects: 52, gallery: 52, probes: 676}
published:
  - {method: Complementary features, rank1: 0.963, source: "Zhang et al. 2018, Table II"}
  - {method: Score fusion, rank1: 0.963, source: "Zhang et al. 2018, Table II"}
