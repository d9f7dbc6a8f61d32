"""The preset `pretrained`, a user's own method, and `CropDataset`."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import helper
from torch import nn
from torch.utils.data import DataLoader

from stages import CropDataset
from stages.align import align
from stages.core.table import rows_of
from stages.errors import ModelError, RgbdError, UsageError
from stages.evaluate import evaluate
from stages.extract import extract
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.graph import Graph
from stages.models.networks.streams import ColourStream, GridMapping
from stages.models.runtime.tracing import trace
from stages.preprocess import preprocess
from stages.settings import Settings
from stages.shards.columns import crop_from_row
from stages.synth.folder import write_set
from stages.train import train
from stages.training.augmentation import Augmentation
from stages.training.export import export
from stages.training.recipe import make_recipe

EXAMPLE = Path(__file__).parent.parent / "examples" / "own_fusion.py"


@pytest.fixture(scope="module")
def packed(pack, tmp_path_factory):
    work = tmp_path_factory.mktemp("work")
    return Settings(work=work, pack=pack, device="cpu", precision="float32", jobs=1)


@pytest.fixture(scope="module")
def crops(packed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("few") / "people"
    write_set(folder, subjects=4, captures=3, size=(320, 240))
    return align(preprocess("folder", folder, settings=packed), settings=packed).finish()


def brief(crops, settings, method="attention", **options):
    options = {"factor": 3, "steps": 2} | options
    return train(crops, method, preset="pretrained", options=options, settings=settings).finish()


@pytest.mark.parametrize("method", ["attention", "complementary"])
def test_it_starts_with_the_scores_of_the_default(crops, packed, method):
    default, started = (
        evaluate(extract(source, settings=packed), settings=packed)
        for source in (crops, brief(crops, packed, method, rate=1e-12))
    )
    assert started.result["main"] == "fused"
    for channel in ("rgb", "depth", "fused"):
        one, other = (run.matrices[0].channels[channel][:] for run in (started, default))
        assert one == pytest.approx(other, abs=2e-3)


@pytest.mark.parametrize("method", ["attention", "complementary"])
def test_it_starts_at_the_class_means_and_learns(crops, packed, method):
    curve = Checkpoint.open(brief(crops, packed, method, steps=12).files[0]).curve
    assert curve[0]["accuracy"] > 0.9 and curve[-1]["loss"] < 0.8 * curve[0]["loss"]


def test_features_are_shared_between_methods(crops, packed, monkeypatch):
    brief(crops, packed)
    maps, images = ColourStream.maps, []
    monkeypatch.setattr(ColourStream, "maps", lambda s, x: images.append(len(x)) or maps(s, x))
    brief(crops, packed, "complementary", steps=3)
    assert not images


def test_the_streams_change_only_when_unfrozen(crops, packed):
    frozen, unfrozen, other = (
        Checkpoint.open(brief(crops, packed, **options).files[0]).read()[0]
        for options in ({}, {"freeze": False, "factor": 1, "steps": 1}, {"steps": 3})
    )
    for name in ("trunks.rgb.backbone.tensor0", "trunks.depth.backbone.embed.weight"):
        assert (frozen[name] == other[name]).all() and (frozen[name] != unfrozen[name]).any()


def test_a_checkpoint_needs_no_pack_and_names_its_licence(crops, packed, settings, tmp_path):
    path = brief(crops, packed, "complementary").files[0]
    assert "w600k" in Checkpoint.open(path).training["licence"]
    assert np.isfinite(
        extract(crops, model=path, settings=settings).finish().read()["embeddings/rgb"]
    ).all()
    export(path, tmp_path / "model.onnx")
    properties = {one.key: one.value for one in onnx.load(tmp_path / "model.onnx").metadata_props}
    assert "non-commercial" in properties["licence"]
    assert (tmp_path / "model.onnx").stat().st_mode & 0o777 == 0o600


def test_the_papers_preset_names_the_other(stored, settings, caplog):
    with caplog.at_level(logging.WARNING, "stages"):
        train(stored["crops"], size="small", options={"steps": 1}, settings=settings).finish()
    [notice] = caplog.messages
    assert "no face weights" in notice and '`preset="pretrained"`' in notice


def test_depths_positions_land_on_the_same_part_of_the_face():
    grid, maps = GridMapping((8, 5), (7, 7)), torch.zeros(3, 1, 8, 5)
    maps[0, 0, 1], maps[1, 0, 6], maps[2, 0, :, 4] = 1, 1, 1
    brow, jaw, midline = grid.to_colour(maps)[:, 0]
    assert brow.sum(1).argmax() < 3 < jaw.sum(1).argmax()
    assert midline.sum(0).argmax() == 3


class Residual(nn.Module):
    """Shaped as the larger packs' embedders are. Its equal weights are exported as one."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 16, 16), nn.PReLU(8))
        self.block = nn.Sequential(nn.BatchNorm2d(8), nn.Conv2d(8, 8, 3, 1, 1), nn.PReLU(8))
        self.norm, self.dense = nn.BatchNorm2d(8), nn.Linear(8 * 7 * 7, 16)

    def forward(self, images):
        maps = self.stem(images * 0.5)
        maps = self.norm(maps + self.block(maps))
        return self.dense(maps.view(maps.size(0), -1))


def test_another_architecture_is_cut_at_its_last_maps():
    model, images = Residual().eval(), torch.randn(2, 3, 112, 112)
    graph = Graph(trace(model, {"images": images}, ["embedding"]), (3, 112, 112))
    assert graph.shape == (8, 7, 7)
    assert torch.allclose(graph.embed(graph(images)), model(images), atol=1e-5)


def test_a_graph_that_cannot_be_followed_is_refused():
    output = helper.make_empty_tensor_value_info("y")
    graph = helper.make_graph([helper.make_node("Erf", ["x"], ["y"])], "net", [], [output])
    with pytest.raises(ModelError, match="operator Erf"):
        Graph(helper.make_model(graph), (3, 112, 112))


@pytest.mark.parametrize(
    "method, options, message",
    [
        ("common", {}, "for attention and complementary only"),
        ("attention", {"backbone": "vgg16"}, "`backbone` is not an option of `preset"),
        ("mine.py", {}, "FILE.py:CLASS"),
        ("absent.py:Net", {}, "there is no file"),
    ],
)
def test_what_the_streams_cannot_do_is_refused(method, options, message):
    with pytest.raises(UsageError, match=message):
        make_recipe(method, "pretrained", options=options)


def test_own_code_runs_in_training_only_and_an_edit_trains_again(crops, packed, tmp_path):
    mine, ran = tmp_path / "mine.py", tmp_path / "ran"
    mine.write_text(f"{EXAMPLE.read_text()}\nopen({str(ran)!r}, 'w').close()\n")
    made = brief(crops, packed, f"{mine}:Net")
    ran.unlink()
    evaluation = evaluate(extract(made, settings=packed), settings=packed)
    assert evaluation.result["main"] == "embedding" and evaluation.main.rank1 > 0.7
    assert not ran.exists()
    mine.write_text("class Net(\n")
    with pytest.raises(RgbdError, match=r"mine\.py.*SyntaxError"):
        brief(crops, packed, f"{mine}:Net")


def test_a_mistake_in_own_code_is_given_its_line(crops, packed, tmp_path):
    mine, text = tmp_path / "mine.py", EXAMPLE.read_text()
    mine.write_text(text.replace("depth.maps], 1)", "depth.mops], 1)"))
    line = text[: text.index("depth.maps], 1)")].count("\n") + 1
    with pytest.raises(RgbdError, match=rf"mine\.py, line {line}: AttributeError"):
        brief(crops, packed, f"{mine}:Net")


def test_a_config_file_cannot_name_code(shell, tmp_path):
    (tmp_path / "mine.py").write_text("open('ran', 'w')")
    (tmp_path / "rgbd.yaml").write_text("train: {method: 'mine.py:Net'}")
    done = shell("rgbd train -")
    assert "only if the command line names it" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_faults_spoil_copies_and_never_the_original(stored):
    row, faulty = rows_of(stored["crops"].read())[0], Augmentation.of("pretrained", {})
    crop = crop_from_row(row)
    original, *copies = (faulty.apply(crop, row["key"], n, 0) for n in range(24))
    assert original is crop
    dark = sum(one.rgb.mean() < 0.4 * crop.rgb.mean() for one in copies)
    holed = sum((one.depth > 0).sum() < 0.9 * (crop.depth > 0).sum() for one in copies)
    assert 2 < dark < 16 and 2 < holed < 20


def test_a_dataset_follows_the_protocol(stored):
    training, probes = (CropDataset(stored["crops"], "disjoint", p) for p in ("train", "probes"))
    assert (len(training), len(probes)) == (30, 24)
    assert not set(training.subjects) & set(probes.subjects)
    item = probes[-1]
    assert (item["rgb"].shape, item["depth"].shape) == ((3, 112, 112), (1, 112, 112))
    assert probes.subjects[item["label"]] == item["subject"]
    assert 500 < item["depth"][0, 56, 56] < 1200


def test_a_dataset_mirrors_colour_and_depth_together(stored):
    mirror = replace(Augmentation(factor=2), rotation=0, shear=0, perspective=0)
    dataset = CropDataset(stored["crops"], augmentation=mirror)
    for name in ("rgb", "depth"):
        assert torch.allclose(dataset[0][name].flip(2), dataset[1][name], atol=0.01)


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_loader_workers_give_the_same_batches_and_follow_the_epoch(stored):
    dataset = CropDataset(stored["crops"], augmentation=Augmentation(factor=2), size=32)
    workers = DataLoader(dataset, 6, num_workers=2, persistent_workers=True)
    epochs = []
    for epoch in range(2):
        dataset.set_epoch(epoch)
        one, other = (torch.cat([b["rgb"] for b in x]) for x in (workers, DataLoader(dataset, 6)))
        assert torch.equal(one, other)
        epochs.append(one)
    assert not torch.equal(*epochs)
