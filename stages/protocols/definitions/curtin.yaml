description: curtin-pose and curtin-illumination, and their mean.
dataset: curtin
gallery: {capture: [1, 5-11, 18, 25, 32, 39, 46, 53-57]}
expect: {subjects: 52, gallery: 936}
parts:
  pose:
    probes: {capture: [2-4, 12-17, 19-24, 26-31, 33-38, 40-45, 47-52]}
    expect: {probes: 2028}
  illumination:
    probes: {capture: 58-87}
    expect: {probes: 1560}
published:
  - {method: Two-level attention, rank1: 0.982, source: "Uppal et al. 2020, Table IV"}
  - {method: Two-level attention, rank1: 0.975, part: pose, source: "Uppal et al. 2020, Table IV"}
  - {method: Two-level attention, rank1: 0.989, part: illumination, source: "Uppal et al. 2020, Table IV"}
  - {method: "SE-ResNet-50, colour only", rank1: 0.978, source: "Uppal et al. 2020, Table IV"}
