"""Finding faces and their landmarks in colour."""
