"""`align`: frames become crops, with colour and depth cut by one transform."""

from collections.abc import Iterator

from stages.alignment.aligner import Aligner
from stages.alignment.cutter import CropKind
from stages.core.table import Row, rows_of
from stages.geometry.crop import CROP_SIZE
from stages.settings import Settings
from stages.shards.file import Shard
from stages.shards.runner import map_rows
from stages.shards.sets import CHECKPOINT_SUFFIX, require_kind
from stages.shards.stream import FileGenerator, Source, Stream


def align(
    frames: Source,
    *,
    crop: CropKind = "landmarks",
    size: int = CROP_SIZE,
    redetect: bool = False,
    rotate: int | None = None,
    settings: Settings | None = None,
) -> Stream:
    """Find each capture's face and cut it out.

    Args:
        frames: The output of `preprocess`.
        crop: `landmarks` turns and scales the face to ArcFace's template; `box` cuts the
            detector's upright box, as Uppal et al. do. Both add a margin.
        size: The crop's side in pixels. A larger one shows the same region in more detail.
        redetect: Ignore the landmarks that the dataset supplies.
        rotate: The degrees clockwise that turn the frames upright: 0, 90, 180 or 270. By default
            the first faces show it.
    """
    settings = settings or Settings()
    aligner = Aligner(crop, size, redetect, settings, rotate)
    return Stream(_crops(aligner, Stream.of(frames), settings))


def _crops(aligner: Aligner, frames: Stream, settings: Settings) -> FileGenerator:
    aligner.survey(_rows(frames))
    crops = map_rows(aligner, frames, settings, forks=aligner.gpu is None)
    yield from crops
    return crops.sets()


def _rows(frames: Stream) -> Iterator[Row]:
    for path in frames:
        if path.suffix != CHECKPOINT_SUFFIX:
            shard = Shard.open(path)
            require_kind(path, shard.header, Aligner.takes)
            yield from rows_of(shard.read())
