# Uppal et al.'s text gives this test 30 probes a subject; their code, and the dataset, have 39.
description: 18 captures of each subject train and enrol; 39 of pose and expression probe.
dataset: curtin
gallery: {capture: [1, 5-11, 18, 25, 32, 39, 46, 53-57]}
probes: {capture: [2-4, 12-17, 19-24, 26-31, 33-38, 40-45, 47-52]}
expect: {subjects: 52, gallery: 936, probes: 2028}
published:
  - {method: Two-level attention, rank1: 0.975, source: "Uppal et al. 2020, Table IV"}
  - {method: "SE-ResNet-50, colour only", rank1: 0.974, source: "Uppal et al. 2020, Table IV"}
