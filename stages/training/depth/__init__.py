"""Rebuilds the depth models from renders. Nothing here is needed to run them."""
