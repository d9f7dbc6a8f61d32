description: Half the subjects, drawn by seed, train; each of the others enrols one frontal capture.
test_subjects: {share: 0.5, seed: 0}
enrol: frontal
