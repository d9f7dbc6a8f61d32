"""What `augment` and `train` are made of: warps, recipes, batches and the loop."""
