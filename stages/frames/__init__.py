"""From a capture's pictures to a frame: checked, in one view, and in a known unit."""
