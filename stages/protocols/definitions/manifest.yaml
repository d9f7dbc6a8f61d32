description: The roles that the manifest gives; without any, each subject's first capture is its gallery.
train: {role: train}
gallery: {role: gallery}
probes: {role: probe}
