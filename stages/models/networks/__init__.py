"""The two papers' networks. `design`, `inputs`, `tensors` and `checkpoint` need no torch."""
