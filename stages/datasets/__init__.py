"""Readers of dataset layouts, and the protocols that split them."""
