"""RGB-D face recognition as a library: one module per stage."""
