"""The shipped depth embedder under a classifier, so that `train` can fine-tune it."""

from collections.abc import Sequence
from typing import Self

from torch import Tensor, nn

from stages.models.depth.networks import ReliefNet
from stages.models.networks.config import NetworkConfig
from stages.models.networks.network import Classifier, HeightMapTrunk, Network, Output


class EmbedderNetwork(Network):
    """Its batch norms keep their statistics, which a few people's would only make worse."""

    starts_at_means = True

    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__(config, {"depth": HeightMapTrunk()})
        self.head = ReliefNet()
        self.head.features = nn.Sequential()  # They are the trunk.
        self.classifier = Classifier(self.head.embed.out_features, classes, config)
        self.train()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def encode(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        trunk = self.trunk("depth")
        assert isinstance(trunk, HeightMapTrunk)
        return trunk.maps(inputs[0])[-1:]

    def decide(self, encoded: Sequence[Tensor]) -> Output:
        embedding = self.head.forward_head(encoded[0])
        return Output({"depth": embedding}, {"loss": self.classifier(embedding)})
