"""Each method's defaults by preset and size, and a user's changes to them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, get_args

from stages.errors import UsageError, require_choice
from stages.geometry.crop import TEMPLATE_SIZE
from stages.models.depth.embedder import DepthEmbedder
from stages.models.networks.backbones import entry_of
from stages.models.networks.config import PACK, Method, NetworkConfig, Options, validated
from stages.models.networks.initial_weights import RANDOM, InitialWeights
from stages.models.networks.user_code import UserCode
from stages.models.pack import pack_file
from stages.settings import PACK as DEFAULT_PACK
from stages.training.augmentation import Augmentation, Preset
from stages.training.schedule import Schedule

Size = Literal["full", "small"]

_ZHANG: dict[str, Any] = {
    "backbone": "inception-v2",
    "input_size": 256,
    "optimiser": "sgd",
    "rate": 0.045,
    "decay_steps": 6000,
    "weight_decay": 2e-4,
    "batch_size": 32,
}
# Shape is all that links a colour image to a depth one, so by default `common` does not bend it.
_SHAPE_KEPT = {"rotation": 10.0, "shear": 0.0, "perspective": 0.0}
_FULL: dict[str, dict[str, Any]] = {
    "attention": {},
    "complementary": _ZHANG,
    # 16 captures are the paper's 32 images, and the features come from losses 1 and 2.
    "common": _ZHANG | {"batch_size": 16, "auxiliary_weight": 1.0} | _SHAPE_KEPT,
    "embedder": {
        **{"modality": "depth", "depth_backbone": "embedder", "backbone": "tiny", "margin": 0.2},
        **{"rate": 2e-4, "batch_size": 32, "epochs": 20, "factor": 1},
    },
}
_AUTHORS_CODE: dict[str, Any] = {
    "normalise": "unit",
    "depth_encoding": "jet",
    "map_tanh": True,
    "spatial_kernel": 7,
    "head": (1024, 1024),
    "dropout": 0.0,
    "epochs": 300,
    "patience": 5,
}
_ANY_SMALL = {
    "backbone": "tiny",
    "decay_steps": None,
    "decay_count": 30,
    "epochs": 30,
    "steps": 1500,
}
_SMALL: dict[str, dict[str, Any]] = {
    "attention": _ANY_SMALL | {"rate": 2e-3, "depth_encoding": "normals"},
    "complementary": _ANY_SMALL | {"features": 128, "depth_encoding": "normals"},
    "common": _ANY_SMALL | {"features": 128, "normalise": "edges", "steps": 2500},
    "embedder": {"steps": 1500},
}
_SMALL_HEAD_DIVISOR = 8
_ATTENTION_ONLY = {
    *("map_attention", "lstm_steps", "lstm_layers", "bidirectional", "map_tanh"),
    *("spatial_attention", "spatial_kernel", "gate", "head", "dropout"),
}
_FOREIGN = {
    "attention": {"fusion", "features", "auxiliary_weight"},
    "complementary": _ATTENTION_ONLY,
    "common": _ATTENTION_ONLY | {"fusion", "siamese", "depth_backbone"},
    "embedder": {field.name for field in fields(NetworkConfig)} - {"margin"} | {"weights"},
    "own": {field.name for field in fields(NetworkConfig)} - {"margin"},
}
_METHODS_OF = {"authors-code": ("attention",), "pretrained": ("attention", "complementary", "own")}
_PRETRAINED: dict[str, Any] = {
    **{"backbone": PACK, "input_size": TEMPLATE_SIZE, "freeze": True, "margin": 0.4},
    **{"rate": 1e-2, "backbone_rate": 1e-3, "batch_size": 32, "epochs": 6, "decay_count": 30},
}
_PRETRAINED_SAMPLES = 2400
_FIXED_BY_STREAMS = {
    *("backbone", "depth_backbone", "narrow", "input_size", "normalise", "depth_encoding"),
    *("siamese", "head", "dropout", "features", "auxiliary_weight"),
}


@dataclass(frozen=True)
class Recipe:
    """All choices of one training run but its data and its seed.

    Attributes:
        code: The user's, for the method `own`.
        most_samples: Large sets get fewer copies of each capture, to keep near this in all.
    """

    config: NetworkConfig
    schedule: Schedule
    augmentation: Augmentation
    initial_weights: InitialWeights
    preset: Preset
    size: Size
    code: UserCode | None = None
    most_samples: int | None = None

    @property
    def method(self) -> str:
        """The method's name for people."""
        return self.code.label if self.code else self.config.method

    @property
    def licence(self) -> str:
        """What a checkpoint says of other people's weights in it, if it holds a pack's."""
        if not self.initial_weights.whole_model:
            return ""
        return (
            f"the checkpoint holds the weights of {self.initial_weights.label}, whose licence "
            "applies to it; InsightFace's packs are for non-commercial research only"
        )

    @property
    def streams(self) -> dict[str, dict[str, str]]:
        """The embedders that the streams start as, so that the matcher knows how they score."""
        if not self.config.pretrained:
            return {}
        channels, weights = {}, {}
        if "rgb" in self.config.modalities:
            channels["rgb"], weights["rgb"] = "arcface", self.initial_weights.sha256
        if "depth" in self.config.modalities:
            channels["depth"], weights["depth"] = DepthEmbedder.name, DepthEmbedder().weights()
        return {"channels": channels, "weights": weights}

    def describe(self) -> dict[str, Any]:
        """As checkpoints and results record it."""
        described = {
            "method": self.method,
            "preset": self.preset,
            "size": self.size,
            "weights": self.initial_weights.label,
            "design": asdict(self.config) | {"head": list(self.config.head)},
            "schedule": asdict(self.schedule),
        }
        optional = {
            "code": self.code and self.code.sha256,
            "licence": self.licence,
            "streams": self.streams,
        }
        return described | {name: value for name, value in optional.items() if value}


def make_recipe(
    method: str = "attention",
    preset: Preset = "paper",
    size: Size = "full",
    options: Mapping[str, Any] | None = None,
    pack: str = DEFAULT_PACK,
) -> Recipe:
    """A method's recipe.

    Args:
        method: One of `Method`, or `FILE.py:CLASS`, which always has the preset `pretrained`.
        options: Changes, by the name of a field of NetworkConfig, Schedule or Augmentation, or
            `weights`. A value of None is no change.
        pack: Where the preset `pretrained` finds its colour stream.
    """
    code = UserCode.named(method)
    if not code:
        require_choice("method", method, get_args(Method))
    require_choice("preset", preset, get_args(Preset))
    require_choice("size", size, get_args(Size))
    kind = "own" if code else method
    if kind not in _METHODS_OF.get(preset, (kind,)):
        raise UsageError(f'`preset="{preset}"` is for {" and ".join(_METHODS_OF[preset][:2])} only')
    changes = {name: value for name, value in (options or {}).items() if value is not None}
    known = {field.name for one in (NetworkConfig, Schedule, Augmentation) for field in fields(one)}
    for name in changes.keys() - ((known | {"weights"}) - _FOREIGN[kind] - {"method", "preset"}):
        raise UsageError(f'`{name}` is not an option of `method="{method}"`')
    named = InitialWeights(str(changes.pop("weights"))) if "weights" in changes else None
    if changes.keys() & {"epochs", "steps"}:
        changes = {"epochs": None, "steps": None} | changes
    if code or preset == "pretrained":
        return _pretrained({"method": kind} | changes, named, pack, code)
    return _from_backbones({"method": kind} | changes, named, preset, size)


def _pretrained(
    changes: dict[str, Any], named: InitialWeights | None, pack: str, code: UserCode | None
) -> Recipe:
    for name in changes.keys() & _FIXED_BY_STREAMS:
        raise UsageError(f'`{name}` is not an option of `preset="pretrained"`')
    if changes.get("fusion") == "four-channel":
        raise UsageError('`preset="pretrained"` has two streams, and no network of four channels')
    if named and not named.whole_model:
        raise UsageError('with `preset="pretrained"`, `weights` must be an ONNX face embedder')
    values = _PRETRAINED | changes
    config, schedule = _made_from(NetworkConfig, values), _made_from(Schedule, values)
    initial = InitialWeights()
    if "rgb" in config.modalities:
        initial = named or InitialWeights(str(pack_file(pack, "embedder")))
    augmentation = Augmentation.of("pretrained", values)
    most = None if "factor" in changes else _PRETRAINED_SAMPLES
    return Recipe(config, schedule, augmentation, initial, "pretrained", "full", code, most)


def _from_backbones(
    changes: dict[str, Any], named: InitialWeights | None, preset: Preset, size: Size
) -> Recipe:
    method = changes["method"]
    if named and (named.whole_model or (named.checkpoint and named.checkpoint.config.pretrained)):
        raise UsageError(f'the streams of {named.label} fit only `preset="pretrained"`')
    values = dict(_FULL[method])
    implied = named.implied() if named else {}
    if size == "small":
        values |= _SMALL[method]
    if preset == "authors-code":
        values |= _AUTHORS_CODE | ({"epochs": values["epochs"]} if size == "small" else {})
        if not (named and named.checkpoint):
            implied.pop("normalise", None)  # The code only divides by 255, whatever the weights.
    if size == "small":
        values["head"] = [
            width // _SMALL_HEAD_DIVISOR for width in values.get("head", NetworkConfig.head)
        ]
    if changes.get("fusion") == "four-channel":
        values["depth_encoding"] = "grey"
    entry = entry_of((values | implied | changes).get("backbone", NetworkConfig.backbone))
    if size == "small":
        values |= {"narrow": entry.narrow, "input_size": entry.small_input}
    elif entry.full_input:
        values["input_size"] = entry.full_input
    values |= implied | changes

    config, schedule = _made_from(NetworkConfig, values), _made_from(Schedule, values)
    initial = named or InitialWeights(entry.weights if config.narrow == 1 else RANDOM)
    if (
        schedule.freeze
        and initial.random
        and not (config.height_maps and config.modality == "depth")
    ):
        raise UsageError("`freeze` would keep random weights: give `weights` too")
    return Recipe(config, schedule, Augmentation.of(preset, values), initial, preset, size)


def _made_from(kind: type[Options], values: dict[str, Any]) -> Options:
    return validated(kind, {name: values[name] for name in values.keys() & kind.__annotations__})
