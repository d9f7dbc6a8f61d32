"""File formats: from bytes to arrays and values."""
