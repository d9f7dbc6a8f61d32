"""What the library may do only in a process that is its own, as the command line's is."""

owned = False
"""If set, Numba is loaded without BLAS, which is sooner, and a stage may fork its workers."""
