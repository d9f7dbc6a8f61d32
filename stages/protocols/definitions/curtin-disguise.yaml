# The third test set in Uppal et al.'s code. Captures 93 to 97 are in none of their sets.
description: 18 captures of each subject train and enrol; 5 in disguise probe.
dataset: curtin
gallery: {capture: [1, 5-11, 18, 25, 32, 39, 46, 53-57]}
probes: {capture: 88-92}
expect: {subjects: 52, gallery: 936, probes: 260}
