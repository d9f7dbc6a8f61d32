"""The two papers' networks. `config`, `inputs`, `tensors` and `checkpoint` need no torch."""
