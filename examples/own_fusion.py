"""A fusion of your own: one gate that reads both streams, and says how far to trust each.

    rgbd train crops.txt --method own_fusion.py:Net | rgbd extract | rgbd evaluate -

`rgb` and `depth` each have `maps`, (captures, channels, 7, 7), in which a position shows the same
part of the face, and `vector`, (captures, size), the stream's own embedding.
"""

import torch
from torch import nn
from torch.nn import functional


class Net(nn.Module):
    def __init__(self, rgb, depth, classes):
        """`rgb` and `depth` are examples, to read sizes from."""
        super().__init__()
        width = rgb.maps.shape[1] + depth.maps.shape[1]
        self.gate = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 16), nn.ReLU(), nn.Linear(16, 2)
        )
        # Start as a plain weighted sum of the two cosines, which is hard to beat.
        nn.init.zeros_(self.gate[-1].weight)
        self.gate[-1].bias.data = torch.tensor([1.0, 0.0])

    def forward(self, rgb, depth):
        """The embedding, (captures, any size). Two of them are compared by their cosine."""
        pooled = torch.cat([rgb.maps, depth.maps], 1).mean((2, 3))
        trust = self.gate(pooled).sigmoid()
        colour = trust[:, :1] * functional.normalize(rgb.vector)
        shape = trust[:, 1:] * functional.normalize(depth.vector)
        return torch.cat([colour, shape], 1)

    def loss(self, embedding, logits, labels):
        """Optional. `logits` are scaled cosines between the embedding and each person's centre."""
        return functional.cross_entropy(logits, labels, label_smoothing=0.01)
