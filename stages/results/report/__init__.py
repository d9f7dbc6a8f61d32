"""Results and shards, drawn for people."""
