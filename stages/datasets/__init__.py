"""Readers of dataset layouts, which all give `Capture`s."""
