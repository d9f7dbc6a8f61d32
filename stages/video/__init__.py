"""Streams of frames: where they come from, the visits in them, and a film of the result."""
