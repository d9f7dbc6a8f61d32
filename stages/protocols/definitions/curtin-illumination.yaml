# Uppal et al.'s text gives this test 39 probes a subject; their code, and the dataset, have 30.
description: 18 captures of each subject train and enrol; 30 of light and expression probe.
dataset: curtin
gallery: {capture: [1, 5-11, 18, 25, 32, 39, 46, 53-57]}
probes: {capture: 58-87}
expect: {subjects: 52, gallery: 936, probes: 1560}
published:
  - {method: Two-level attention, rank1: 0.989, source: "Uppal et al. 2020, Table IV"}
  - {method: "SE-ResNet-50, colour only", rank1: 0.982, source: "Uppal et al. 2020, Table IV"}
