"""The table of embedders that `--model` and `--depth-model` name."""

from collections.abc import Callable, Iterable
from pathlib import Path

from stages.errors import ModelError, UsageError
from stages.models.depth.embedder import DepthEmbedder
from stages.models.embedders.base import Embedder
from stages.models.embedders.descriptors import Descriptor, surface_normals, texture
from stages.models.embedders.inputs import Scaling
from stages.models.embedders.onnx import OnnxEmbedder
from stages.models.pack import pack_file
from stages.models.runtime.device import pack_precision
from stages.settings import Settings

Factory = Callable[[Settings, int | None], Embedder]

EMBEDDERS: dict[str, dict[str, Factory]] = {
    "rgb": {
        "default": lambda settings, gpu: OnnxEmbedder(
            lambda: pack_file(settings.pack, "embedder"),
            "rgb",
            gpu,
            settings,
            name="arcface",
            precision=pack_precision(gpu, settings),
        ),
        "baseline": lambda settings, gpu: Descriptor("texture-1", texture),
    },
    "depth": {
        "default": lambda settings, gpu: DepthEmbedder(),
        "baseline": lambda settings, gpu: Descriptor("normals-1", surface_normals),
    },
}


def load_embedder(modality: str, model: str, settings: Settings, gpu: int | None) -> Embedder:
    """The embedder for a modality that a name in the table, or an ONNX file's path, stands for."""
    if model in EMBEDDERS[modality]:
        return EMBEDDERS[modality][model](settings, gpu)
    file = Path(model).expanduser().absolute()
    if not _is_onnx(model):
        names = ", ".join(EMBEDDERS[modality])
        raise UsageError(f"there is no {modality} model {model!r}; give {names} or an ONNX file")
    if not file.is_file():
        raise ModelError(f"there is no model file {file}")
    return OnnxEmbedder.users(file, modality, gpu, settings)


def require_users_model(settings: Settings, models: Iterable[str]) -> None:
    """Raise UsageError if the settings scale pixels, and none of the models would heed that."""
    if Scaling.asked(settings) != Scaling() and not any(map(_is_onnx, models)):
        raise UsageError(
            "`pixel_mean`, `pixel_std` and `channel_order` are for an ONNX file given as `model` "
            "or `depth_model`"
        )


def _is_onnx(model: str) -> bool:
    return model.lower().endswith(".onnx")
