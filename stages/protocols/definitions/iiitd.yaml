description: The owners' five folds; four images of each subject train and enrol, all others probe.
dataset: iiitd
folds: 5
gallery: {"fold{fold}": training}
probes: {"fold{fold}": testing}
expect: {subjects: 106, gallery: 424, probes: 4181}
published:
  - {method: Two-level attention, rank1: 0.994, source: "Uppal et al. 2020, Table III"}
  - {method: "SE-ResNet-50, colour only", rank1: 0.964, source: "Uppal et al. 2020, Table III"}
  - {method: Complementary features, rank1: 0.986, source: "Zhang et al. 2018, Table II"}
  - {method: Score fusion, rank1: 0.978, source: "Zhang et al. 2018, Table II"}
