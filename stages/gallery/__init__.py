"""Enrolled people: where they are kept, and how a probe is matched against them."""
