"""Everything that decides a network's layers and inputs. A checkpoint stores it whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from stages.errors import UsageError

Method = Literal["attention", "complementary", "common", "embedder"]
PACK = "pack"
"""The backbone of the preset `pretrained`."""
DepthBackbone = Literal["same", "embedder"]
Modality = Literal["both", "rgb", "depth"]
Normalisation = Literal["imagenet", "unit", "vgg-face", "vgg-face-bgr", "edges"]
DepthEncoding = Literal["grey", "jet", "normals"]
MapAttention = Literal["lstm", "dense", "none"]
SpatialAttention = Literal["conv", "dense", "dense-max", "none"]
LstmSteps = Literal["positions", "maps"]
Gate = Literal["sigmoid", "softmax"]
Fusion = Literal["joint", "separate", "four-channel"]

Options = TypeVar("Options")
STRICT: Any = {"extra": "forbid", "allow_inf_nan": False}


def within(default: Any, least: float, most: float | None = None) -> Any:
    """A field whose range `validated` checks."""
    return field(default=default, metadata={"ge": least, "le": most})


@dataclass(frozen=True)
class NetworkConfig:
    """A network. The defaults are the papers' own; docs/papers.md explains each choice.

    Attributes:
        method: Uppal et al.'s `attention`, or Zhang et al.'s `complementary` or `common`; or
            the shipped depth `embedder`, to fine-tune it; or a user's `own`.
        backbone: A name in `backbones.BACKBONES`, or PACK.
        depth_backbone: The depth stream's: the `same`, or the shipped `embedder`'s convolutions.
        narrow: The backbone's widths are divided by this.
        input_size: The side of the images that the backbone sees.
        normalise: What is subtracted from pixels, and what they are divided by. `edges` keeps
            only the strength of edges, which colour and depth have in common.
        depth_encoding: How depth becomes three channels.
        modality: Both, or one stream alone.
        siamese: Whether the two streams share one backbone's weights.
        margin: ArcFace's angular margin in radians; 0 is the plain softmax loss.
        map_attention: What weighs the feature maps.
        lstm_steps: The LSTM reads one position at each step (Table II), or one map (the text).
        lstm_layers: Table VII tries 1 to 3.
        bidirectional: Table VII's BLSTM.
        map_tanh: A tanh before the feature-map gate, as in the authors' code.
        spatial_attention: What weighs the positions.
        spatial_kernel: The side of its convolution.
        gate: The equations' sigmoid, or Table II's softmax, for both attentions.
        head: The widths of the attention network's hidden dense layers.
        dropout: After each of those.
        fusion: `joint` has loss 4; `separate` and `four-channel` are the baselines.
        features: The width of FC1024. The joint unit's three parts have half of it each.
        auxiliary_weight: Of losses 1 and 2, against 1 for the others.
    """

    __pydantic_config__ = STRICT

    method: Literal[Method, "own"] = "attention"
    backbone: str = "vgg16"
    depth_backbone: DepthBackbone = "same"
    narrow: int = within(1, 1, 16)
    input_size: int = within(224, 32, 640)
    normalise: Normalisation = "imagenet"
    depth_encoding: DepthEncoding = "grey"
    modality: Modality = "both"
    siamese: bool = False
    margin: float = within(0.0, 0, 1)

    map_attention: MapAttention = "lstm"
    lstm_steps: LstmSteps = "positions"
    lstm_layers: int = within(1, 1, 3)
    bidirectional: bool = False
    map_tanh: bool = False
    spatial_attention: SpatialAttention = "conv"
    spatial_kernel: int = within(1, 1, 15)
    gate: Gate = "sigmoid"
    head: tuple[int, ...] = (2048, 1024, 512)
    dropout: float = within(0.5, 0, 0.95)

    fusion: Fusion = "joint"
    features: int = within(1024, 2, 16384)
    auxiliary_weight: float = within(0.3, 0, 100)

    def __post_init__(self) -> None:
        if not 1 <= len(self.head) <= 8 or not all(2 <= width <= 16384 for width in self.head):
            raise UsageError("`head` must be 1 to 8 widths from 2 to 16384, such as 1024,512")
        if self.spatial_kernel % 2 == 0:
            raise UsageError("`spatial_kernel` must be odd")
        if self.modality != "both" and (self.method == "common" or self.stacked):
            raise UsageError('common and four-channel networks need `modality="both"`')
        if self.depth_backbone == "embedder" and (
            self.siamese or self.stacked or self.modality == "rgb"
        ):
            raise UsageError('`depth_backbone="embedder"` needs a depth stream of its own')
        if self.stacked and (self.depth_encoding != "grey" or self.normalise == "edges"):
            raise UsageError(
                'four channels need `depth_encoding="grey"`, and no `normalise="edges"`'
            )

    @property
    def modalities(self) -> tuple[str, ...]:
        """The network's inputs, in order."""
        return ("rgb", "depth") if self.modality == "both" else (self.modality,)

    @property
    def height_maps(self) -> bool:
        """Whether depth comes as the shipped embedder's input, instead of as an image."""
        return self.depth_backbone == "embedder" or (self.pretrained and self.modality != "rgb")

    @property
    def pretrained(self) -> bool:
        """Whether the streams are a pack's embedder and the shipped depth one, both whole."""
        return self.backbone == PACK

    @property
    def angular(self) -> bool:
        """Whether classifiers compare angles."""
        return bool(self.margin) or self.pretrained

    @property
    def stacked(self) -> bool:
        """Whether depth is a fourth channel of the colour image."""
        return self.fusion == "four-channel"

    @property
    def channels(self) -> dict[str, str]:
        """The network's outputs, each with the modality that it is made from."""
        streams = {name: name for name in self.modalities}
        if self.method == "attention":
            joined: dict[str, str] = {"classifier": self.modality, "embedding": self.modality}
            return joined | streams if self.modality == "both" else joined
        if self.method == "own":
            return {"embedding": "both"} | streams
        return {"embedding": "both"} if self.stacked else streams

    def encoding(self) -> dict[str, Any]:
        """All that decides what the backbones give, but for their weights."""
        names = ("backbone", "depth_backbone", "input_size", "normalise", "depth_encoding")
        chosen = {name: getattr(self, name) for name in (*names, "modality", "stacked")}
        return chosen if self.pretrained else chosen | {"method": self.method}


def validated(kind: type[Options], values: Mapping[str, Any]) -> Options:
    """A dataclass of these values. Raises UsageError for a wrong type, choice or range."""
    from pydantic import TypeAdapter, ValidationError  # Slow to import, and rarely needed.

    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Input ")
        raise UsageError(f"`{first['loc'][0]}` {problem}, not {first['input']!r}") from error
