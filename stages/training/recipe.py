"""Each method's defaults by preset and size, and a user's changes to them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, get_args

from stages.errors import UsageError, require_choice
from stages.models.networks.backbones import entry_of
from stages.models.networks.config import Method, NetworkConfig, Options, validated
from stages.models.networks.initial_weights import RANDOM, InitialWeights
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
}


@dataclass(frozen=True)
class Recipe:
    """All choices of one training run but its data and its seed."""

    config: NetworkConfig
    schedule: Schedule
    augmentation: Augmentation
    initial_weights: InitialWeights
    preset: Preset
    size: Size

    def describe(self) -> dict[str, Any]:
        """As checkpoints and results record it."""
        return {
            "method": self.config.method,
            "preset": self.preset,
            "size": self.size,
            "weights": self.initial_weights.label,
            "design": asdict(self.config) | {"head": list(self.config.head)},
            "schedule": asdict(self.schedule),
            "augmentation": asdict(self.augmentation),
        }


def make_recipe(
    method: Method = "attention",
    preset: Preset = "paper",
    size: Size = "full",
    options: Mapping[str, Any] | None = None,
) -> Recipe:
    """A method's recipe.

    Args:
        options: Changes, by the name of a field of NetworkConfig, Schedule or Augmentation, or
            `weights`. A value of None is no change.
    """
    require_choice("method", method, get_args(Method))
    require_choice("preset", preset, get_args(Preset))
    require_choice("size", size, get_args(Size))
    if preset == "authors-code" and method != "attention":
        raise UsageError('`preset="authors-code"` is for attention alone')
    changes = {name: value for name, value in (options or {}).items() if value is not None}
    known = {
        field.name for kind in (NetworkConfig, Schedule, Augmentation) for field in fields(kind)
    }
    for name in changes.keys() - ((known | {"weights"}) - _FOREIGN[method] - {"method", "preset"}):
        raise UsageError(f'`{name}` is not an option of `method="{method}"`')
    named = InitialWeights(str(changes.pop("weights"))) if "weights" in changes else None

    values: dict[str, Any] = {"method": method} | _FULL[method]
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
    if changes.keys() & {"epochs", "steps"}:
        values |= {"epochs": None, "steps": None}
    values |= implied | changes

    config, schedule = (
        _made_from(NetworkConfig, values),
        _made_from(Schedule, values),
    )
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
