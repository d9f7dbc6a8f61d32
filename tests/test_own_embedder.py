"""The shape and the pixel scaling of what a user's ONNX embedder is given."""

from dataclasses import replace

import numpy as np
import pytest
from test_extract import embed, write_model

from stages.align import align
from stages.errors import ModelError, UsageError
from stages.extract import extract


@pytest.fixture
def face(stored):
    """The first capture on ArcFace's template, channels first."""
    return stored["crops"].shards[0].read()["rgb"][0, 24:136, 24:136].transpose(2, 0, 1)


@pytest.fixture
def seen(stored, settings, tmp_path):
    """What a model with this shape and metadata is given of that capture."""

    def run(shape=(1, 3, 112, 112), metadata=None, **flags):
        model = write_model(tmp_path / "mine.onnx", shape, **metadata or {})
        table = embed(stored, replace(settings, quick_start=True, **flags), model=model)
        return table["embeddings/rgb"][0].reshape(shape[1:])

    return run


def test_a_narrow_input_sees_the_templates_middle_columns(seen, face):
    np.testing.assert_allclose(seen((1, 3, 112, 96)), face[..., 8:104] / 127.5 - 1, atol=1e-6)


def test_an_assumed_scaling_is_said_and_a_known_one_is_not(seen, face, caplog):
    np.testing.assert_allclose(seen(pixel_mean="0", pixel_std="255"), face / 255, atol=1e-6)
    np.testing.assert_array_equal(seen(metadata={"mean": "0", "std": "1"}), face)
    assert "assumed" not in caplog.text
    seen()
    assert "(RGB - 127.5) / 127.5 is assumed" in caplog.text


def test_flags_override_metadata_and_take_a_number_for_each_channel(seen, face):
    given = seen(metadata={"mean": "9", "std": "2"}, pixel_mean="1, 2, 3", channel_order="bgr")
    np.testing.assert_array_equal(given, (face[::-1] - np.reshape([1, 2, 3], (3, 1, 1))) / 2)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"pixel_std": "0"}, UsageError, "pixel_std"),
        ({"pixel_mean": "half"}, UsageError, "pixel_mean"),
        ({"channel_order": "GBR"}, UsageError, "RGB or BGR"),
        ({"pixel_mean": "1,2"}, ModelError, "one for each"),
        ({"metadata": {"std": "x"}}, ModelError, "metadata"),
        ({"shape": (1, 3, 112, 32)}, ModelError, "about square"),
    ],
)
def test_an_impossible_scaling_or_shape_is_refused(seen, arguments, error, words):
    with pytest.raises(error, match=words):
        seen(**arguments)


def test_a_scaling_that_no_model_would_use_is_refused(stored, settings):
    with pytest.raises(UsageError, match="ONNX file"):
        embed(stored, replace(settings, pixel_mean="0"), model="baseline")


def test_ones_own_model_needs_no_pack(stored, settings, tmp_path):
    model = write_model(tmp_path / "mine.onnx", [1, 3, 16, 16])
    settings = replace(settings, pack="none", quick_start=True)
    crops = align(stored["frames"].files[0], redetect=True, settings=settings)
    found = extract(crops, model=model, settings=settings).finish().read()["embeddings/rgb"]
    marked = embed(stored, settings, model=model)["embeddings/rgb"]
    alike = np.diag(np.corrcoef(found, marked), len(found))
    assert 0.9 < np.median(alike) < 1
