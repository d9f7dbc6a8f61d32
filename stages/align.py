"""`align`: frames become crops, with colour and depth cut by one transform."""

from stages.alignment.aligner import Aligner
from stages.alignment.cutter import CropKind
from stages.geometry.crop import CROP_SIZE
from stages.settings import Settings
from stages.shards.runner import map_rows
from stages.shards.stream import Source, Stream


def align(
    frames: Source,
    *,
    crop: CropKind = "landmarks",
    size: int = CROP_SIZE,
    redetect: bool = False,
    settings: Settings | None = None,
) -> Stream:
    """Find each capture's face and cut it out.

    Args:
        frames: The output of `preprocess`.
        crop: `landmarks` turns and scales the face to ArcFace's template; `box` cuts the
            detector's upright box, as Uppal et al. do. Both add a margin.
        size: The crop's side in pixels. A larger one shows the same region in more detail.
        redetect: Ignore the landmarks that the dataset supplies.
    """
    settings = settings or Settings()
    return map_rows(Aligner(crop, size, redetect, settings), frames, settings)
