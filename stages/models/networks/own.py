"""A user's own fusion, on the pretrained streams. See docs/own-fusion.md."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from stages.errors import UsageError
from stages.models.networks.config import NetworkConfig
from stages.models.networks.network import Classifier, Output
from stages.models.networks.pretrained import PretrainedNetwork
from stages.models.networks.streams import Features, Stream
from stages.models.networks.user_code import UserCode

_EXAMPLES = 2


class OwnNetwork(PretrainedNetwork):
    """The user's module makes the embedding, and may replace the classifier's loss."""

    def __init__(
        self, config: NetworkConfig, classes: int, streams: Mapping[str, Stream], code: UserCode
    ) -> None:
        super().__init__(config, streams)
        if not issubclass(code.definition, nn.Module):
            raise UsageError(f"{code.label} must be a subclass of torch.nn.Module")
        self._code = code
        shapes = ((one.shapes[-1], (self.sizes[name],)) for name, one in streams.items())
        encoded = [torch.randn(_EXAMPLES, *shape) for pair in shapes for shape in pair]
        with code.blamed():
            self.fusion: nn.Module = code.definition(*self._given(encoded), classes)
        self.fusion.eval()
        self.classifier = Classifier(self._fuse(encoded).shape[1], classes, config)
        self.fusion.train()

    def decide(self, encoded: Sequence[Tensor]) -> Output:
        embedding = self._fuse(encoded)
        streams = {name: one.vector for name, one in self.features(encoded).items()}
        return Output({"embedding": embedding} | streams, {"loss": self.classifier(embedding)})

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        if not callable(own := getattr(self.fusion, "loss", None)):
            return super().loss(output, labels)
        logits = output.logits["loss"].float()
        with self._code.blamed():
            loss = own(output.channels["embedding"].float(), logits, labels)
        if not isinstance(loss, Tensor) or loss.ndim:
            raise UsageError(f"the loss of {self._code.label} must be a tensor of one number")
        return loss + 0 * logits.sum()  # Several ranks need a gradient for every weight.

    def _given(self, encoded: Sequence[Tensor]) -> list[Features]:
        features = self.features(encoded).items()
        return [Features(self.aligned(name, one.maps), one.vector) for name, one in features]

    def _fuse(self, encoded: Sequence[Tensor]) -> Tensor:
        with self._code.blamed():
            embedding = self.fusion(*self._given(encoded))
        if not isinstance(embedding, Tensor) or embedding.shape[:-1] != encoded[0].shape[:1]:
            raise UsageError(
                f"{self._code.label} must return one tensor, of shape (captures, size)"
            )
        return embedding
