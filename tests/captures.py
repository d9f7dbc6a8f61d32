"""Files built byte by byte for the readers' tests, and a way to read them back."""

import io
from functools import cache

import numpy as np
from PIL import Image

from stages.core.table import rows_of
from stages.preprocess import preprocess
from stages.shards.columns import frame_from_row
from stages.synth import Shot, render


def put(root, files):
    """Write files given as {name: bytes or text}, and return the root."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def image(pixels, kind="PNG", **options):
    """An image file, written by Pillow since the readers decode with other libraries."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def array(pixels):
    file = io.BytesIO()
    np.save(file, pixels)
    return file.getvalue()


def noise(*shape, seed=0):
    """Colour for three axes, and depth of 500 to 999 for two."""
    rng = np.random.default_rng(seed)
    low, high, dtype = (0, 256, np.uint8) if len(shape) == 3 else (500, 1000, np.uint16)
    return rng.integers(low, high, shape, dtype)


@cache
def portrait(seed=0):
    """A rendered capture of 320x240."""
    return render(seed, Shot.random(seed, size=(320, 240)))


def stored(root, settings, dataset="folder", **options):
    """The rows that `preprocess` stores."""
    return rows_of(preprocess(dataset, root, settings=settings, **options).finish().read())


def decoded(root, settings, dataset="folder", **options):
    """The only capture's frame, as `align` gets it, and why each modality is unusable."""
    (row,) = stored(root, settings, dataset, **options)
    return frame_from_row(row)
