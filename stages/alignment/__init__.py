"""The work of `align`: from a frame to its faces, and from a face to a row of crops."""

VERSION = 5
