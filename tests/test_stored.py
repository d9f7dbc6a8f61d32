"""What a release stored opens, whole, in this one. The files show rendered faces.

Never regenerate `stored/`: a new format adds a folder of its own.
"""

import json
import shutil
from pathlib import Path

import pytest

from stages.align import align
from stages.core.hashing import digest
from stages.evaluate import evaluate
from stages.extract import extract
from stages.fuse import fuse_scores
from stages.gallery.store import Gallery
from stages.identify import identify
from stages.shards.stream import Stream

FORMATS = sorted(file.parent for file in (Path(__file__).parent / "stored").glob("*/columns.json"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def release(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "release")


def test_every_stored_column_reads_as_it_was_written(release):
    for stage, columns in json.loads((release / "columns.json").read_text()).items():
        table = Stream.of(release / stage).finish().read()
        for name, expected in columns.items():
            column = table[name]
            parts = map(bytes, column) if column.dtype == object else [column.tolist()]
            assert digest(*parts) == expected, (stage, name)


def test_the_next_stage_takes_each_stored_set(release, settings):
    crops = align(release / "preprocess", settings=settings)
    for source in (crops, release / "align"):
        embeddings = extract(source, model="baseline", settings=settings)
        assert evaluate(embeddings, settings=settings).result["results"]["fused"]["failed"] == 0
    anew = evaluate(release / "extract", settings=settings).result["results"]
    stored = fuse_scores(release / "evaluate", "sum", settings=settings).result["results"]
    for channel in ("rgb", "depth"):
        assert (stored[channel]["rank1"], stored[channel]["eer"]) == pytest.approx(
            (anew[channel]["rank1"], anew[channel]["eer"])
        )


def test_a_stored_gallery_knows_its_people(release):
    assert Gallery(release / "gallery").names() == ["s000", "s001", "s002"]
    decisions = identify(release / "extract", release / "gallery")
    assert [one.candidates[0].name for one in decisions] == [one.subject for one in decisions]
    assert min(one.score for one in decisions) > 0.99
