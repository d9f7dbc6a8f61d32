# Led3D's split in size: 340 people train and 169 are tested. That the tested are the 169 who came
# twice is inferred from the counts. Without the table of identities they cannot be told, and a
# share of the same size is drawn. Counts are of videos.
description: Those who came once train; of the others a neutral video enrols, NU FE PS OC TM probe.
dataset: lock3dface
test_subjects: {having: {visit: 2}, share: 0.332, seed: 0}
gallery: {condition: NU}
enrol: first
expect: {subjects: 509, gallery: 169, probes: 1681}
