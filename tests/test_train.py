"""`train`, its checkpoints, and `extract` and `export` on them."""

import csv
import json
import logging
import shutil
import warnings
from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from stages.align import align
from stages.augment import augment
from stages.core.table import rows_of
from stages.errors import ModelError, RgbdError, UsageError
from stages.evaluate import evaluate
from stages.extract import extract
from stages.extraction.embedders import EmbedderExtractor
from stages.models.networks.checkpoint import Checkpoint
from stages.models.networks.devices import inference_precision
from stages.models.networks.inference import attention_maps
from stages.models.networks.inputs import cut_inputs
from stages.models.networks.methods import build_network
from stages.models.networks.network import ImageTrunk
from stages.models.networks.weights import load_initial_weights
from stages.models.runtime.imports import import_onnxruntime
from stages.preprocess import preprocess
from stages.settings import Settings
from stages.shards.columns import crop_from_row
from stages.train import train
from stages.training import journal
from stages.training.export import export
from stages.training.loop import Loop
from stages.training.recipe import make_recipe
from stages.training.rows import Fold, read_labels, select

QUICK = {"steps": 3, "batch_size": 6}


def quick(crops, settings, method="attention", protocol="manifest", fold=None, **options):
    """The set that a few steps at the small size give; its checkpoints come first."""
    options = QUICK | options
    made = train(
        crops, method, protocol, size="small", options=options, fold=fold, settings=settings
    )
    return made.finish()


def relabelled(rendered, folder, settings, role):
    """Crops of the rendered people, where `role(subject, capture)` gives each number its role."""
    shutil.copytree(rendered, folder)
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    with (folder / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"role": role(*divmod(n, 5))} for n, row in enumerate(rows))
    return align(preprocess("folder", folder, settings=settings), settings=settings).finish()


@pytest.fixture(scope="module")
def shared_settings(tmp_path_factory):
    return Settings(work=tmp_path_factory.mktemp("work"), pack="no-pack", device="cpu")


@pytest.fixture(scope="module")
def trained(stored, shared_settings):
    return quick(stored["crops"], shared_settings)


@pytest.fixture(scope="module")
def four_each(rendered, shared_settings, tmp_path_factory):
    """Four captures of each person to train on, and one probe."""
    folder = tmp_path_factory.mktemp("four") / "people"
    return relabelled(
        rendered, folder, shared_settings, lambda _, n: "gallery" if n < 4 else "probe"
    )


@pytest.mark.parametrize("method", ["attention", "complementary"])
def test_it_learns_to_tell_people_apart(four_each, settings, method):
    made = quick(four_each, settings, method, steps=50, batch_size=12, factor=1)
    result = evaluate(extract(made, settings=settings), settings=settings).result
    assert result["results"][result["main"]]["rank1"] >= 4 / 12
    assert (result["preset"], result["size"]) == ("paper", "small")
    curve = Checkpoint.open(made.files[0]).curve
    assert curve[-1]["loss"] < 0.75 * curve[0]["loss"]
    written = csv.DictReader(made.files[0].with_suffix(".curve.csv").read_text().splitlines())
    assert [float(row["loss"]) for row in written] == [entry["loss"] for entry in curve]


def test_all_seven_stages_in_one_pipe(shell, rendered, tmp_path):
    done = shell(
        "rgbd preprocess --root $ROOT | rgbd align | rgbd augment"
        " | rgbd train --method common --size small --steps 2 --out model.safetensors"
        " | rgbd extract"
        " | rgbd evaluate - --probe-modality rgb --gallery-modality depth --json a.json"
        " | rgbd fuse-scores --rule sum --channels rgb,rgb-to-depth --json b.json",
        ROOT=rendered,
    )
    assert done.returncode == 0, done.stderr
    crossed, fused = (json.loads((tmp_path / name).read_text()) for name in ("a.json", "b.json"))
    assert (crossed["main"], crossed["score"]) == ("rgb-to-depth", "pearson")
    assert (fused["gallery"], fused["probes"]) == (12, 48)
    assert Checkpoint.open(tmp_path / "model.safetensors").training["augmentation"]["stored"]


def test_the_checkpoint_leads_the_original_rows_and_knows_what_it_saw(stored, settings):
    made = quick(augment(stored["crops"], settings=settings), settings)
    assert made.files[1:] == stored["crops"].files
    labels, checkpoint = stored["crops"].read(), Checkpoint.open(made.files[0])
    assert checkpoint.subjects == sorted(set(labels["subject"]))
    assert checkpoint.read()[1]["trained"] == set(labels["digest"][labels["role"] == "gallery"])


def test_a_finished_checkpoint_is_reused_and_a_damaged_one_made_again(stored, settings):
    path = quick(stored["crops"], settings).files[0]
    content, written = path.read_bytes(), path.stat().st_mtime_ns
    assert quick(stored["crops"], settings).files[0].stat().st_mtime_ns == written
    assert quick(stored["crops"], settings, dropout=0.1).files[0] != path
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert quick(stored["crops"], settings).files[0].read_bytes() == content


@pytest.mark.parametrize("method", ["attention", "complementary"])
def test_a_run_stopped_at_every_step_equals_a_clean_one(four_each, settings, monkeypatch, method):
    options = {"steps": 5, "batch_size": 18, "factor": 1, "validation": 0.25}
    clean = quick(four_each, replace(settings, work=settings.work / "clean"), method, **options)
    save, stops = journal.Journal._save, []

    def save_and_stop(self):
        save(self)
        raise KeyboardInterrupt

    monkeypatch.setattr(journal, "_pause_after", lambda _: 0)
    monkeypatch.setattr(journal.Journal, "_save", save_and_stop)
    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            quick(four_each, settings, method, **options)
        stops += settings.work.glob("train/*/*.resume")
    resumed = quick(four_each, settings, method, **options)
    assert resumed.files[0].read_bytes() == clean.files[0].read_bytes()
    assert len(stops) == 5 and not stops[0].exists()


def test_validation_holds_out_captures_with_their_copies(four_each, settings):
    labels = read_labels(augment(four_each, settings=settings).finish())
    fold = Fold(None, np.flatnonzero(labels["role"] == "gallery"), closed=True)
    rows = select(labels, fold, ("rgb", "depth"), validation=0.25, seed=0)
    assert (len(rows.captures), len(rows.copies), len(rows.validation)) == (36, 108, 12)
    assert set(labels["digest"][rows.copies]) == set(labels["digest"][rows.captures])
    assert not set(labels["digest"][rows.validation]) & set(labels["digest"][rows.copies])
    assert not len(select(labels, fold, ("rgb",), validation=0.125, seed=0).validation)


def test_validation_picks_the_weights_and_stops_the_run(four_each, settings, monkeypatch):
    options = {"batch_size": 36, "factor": 1, "validation": 0.25, "decay": 1}
    losses = iter([3.0, 1.0, 3.0, 1.0, 2.0, 1.5])
    monkeypatch.setattr(Loop, "_validate", lambda *_: [next(losses), 0.0])
    two = Checkpoint.open(quick(four_each, settings, steps=2, **options).files[0])
    long = Checkpoint.open(quick(four_each, settings, steps=9, patience=2, **options).files[0])
    assert (len(long.curve), long.epoch) == (4, 2)
    np.testing.assert_equal(long.read(), two.read())


def test_probes_never_change_the_checkpoint(rendered, settings, trained, tmp_path):
    folder = shutil.copytree(rendered, tmp_path / "people")
    lines = (folder / "manifest.csv").read_text().splitlines()
    (folder / "manifest.csv").write_text("\n".join(x for x in lines if ",pose," not in x))
    crops = align(preprocess("folder", folder, settings=settings), settings=settings).finish()
    assert len(crops.read()["id"]) == 48
    assert quick(crops, settings).files[0].read_bytes() == trained.files[0].read_bytes()


def test_a_loss_that_is_not_finite_stops_with_no_checkpoint(stored, settings):
    with pytest.raises(RgbdError, match=r"loss is not finite by step \d.*`rate`"):
        quick(stored["crops"], settings, "complementary", rate=1e30, steps=9)
    assert not list(settings.work.rglob("*.safetensors"))


def test_each_fold_has_its_own_checkpoint_and_refuses_anothers(rendered, settings, tmp_path):
    folder = tmp_path / "people"
    shutil.copytree(rendered, folder)
    header, *lines = (folder / "manifest.csv").read_text().splitlines()
    lines = [f"{line},{n % 5 == 0},{n % 5 == 1}" for n, line in enumerate(lines)]
    (folder / "manifest.csv").write_text("\n".join([f"{header},fold1,fold2", *lines]))
    protocol = tmp_path / "takes.yaml"
    protocol.write_text('folds: 2\ngallery: {"fold{fold}": "True"}\n')
    crops = align(preprocess("folder", folder, settings=settings), settings=settings).finish()
    made = quick(augment(crops, str(protocol), settings=settings), settings, protocol=str(protocol))
    first, second = (Checkpoint.open(file) for file in made.files[:2])
    assert (first.fold, second.fold) == (1, 2)
    assert not first.read()[1]["trained"] & second.read()[1]["trained"]
    result = evaluate(extract(made, settings=settings), str(protocol), settings=settings).result
    assert len(result["folds"]) == 2
    alone = extract(crops, model=first.path, settings=settings).finish()
    own = evaluate(alone, str(protocol), fold=1, settings=settings).result
    assert (result["main"], own["main"]) == ("classifier", "embedding")
    assert (
        own["results"]["classifier"]["rank1"]
        == result["folds"][0]["results"]["classifier"]["rank1"]
    )
    with pytest.raises(RgbdError, match="trained or validated on 12 of the probes"):
        evaluate(alone, str(protocol), fold=2, settings=settings)


def test_on_another_dataset_the_classifier_gives_way(rendered, trained, settings, tmp_path):
    crops = relabelled(
        rendered, tmp_path / "others", settings, lambda _, n: "probe" if n else "gallery"
    )
    embeddings = extract(crops, model=trained.files[0], settings=settings)
    result = evaluate(embeddings, settings=settings).result
    assert (result["main"], set(result["results"])) == ("embedding", {"embedding", "rgb", "depth"})


def test_frozen_backbones_run_once_and_keep_their_weights(stored, settings, monkeypatch):
    colour = quick(stored["crops"], settings, "complementary", modality="rgb").files[0]
    forward, images = ImageTrunk.forward, []
    monkeypatch.setattr(ImageTrunk, "forward", lambda s, x: images.append(len(x)) or forward(s, x))
    made = quick(stored["crops"], settings, weights=colour, freeze=True, steps=20)
    assert sum(images) == 2 * 4 * 12
    before, after = (Checkpoint.open(path).read()[0] for path in (colour, made.files[0]))
    for name in filter(lambda name: name.startswith("trunks.rgb.backbone"), before):
        assert (after[name] == before[name]).all()
        assert (after[name.replace("rgb", "depth")] == before[name]).all()


def test_a_manifest_of_training_rows_alone_trains_on_all(rendered, settings, tmp_path):
    crops = relabelled(rendered, tmp_path / "people", settings, lambda *_: "train")
    made = quick(augment(crops, settings=settings), settings, modality="rgb")
    assert len(Checkpoint.open(made.files[0]).read()[1]["trained"]) == 60


def test_captures_seen_in_pretraining_are_refused_as_probes(stored, four_each, settings):
    earlier = quick(four_each, settings, modality="rgb").files[0]
    made = quick(stored["crops"], settings, weights=earlier)
    with pytest.raises(RgbdError, match="trained or validated on 36 of the probes"):
        evaluate(extract(made, settings=settings), settings=settings)


@pytest.mark.parametrize("suffix", [".safetensors", ".h5"])
def test_vgg_face_files_load_into_both_streams(tmp_path, suffix):
    config = make_recipe(size="small", options={"backbone": "vgg16"}).config
    network = build_network(replace(config, narrow=1), 2)
    layers = [one for one in network.trunk("depth").modules() if isinstance(one, torch.nn.Conv2d)]
    blocks = enumerate((2, 2, 3, 3, 3), 1)
    names = [f"conv{block}_{n + 1}" for block, count in blocks for n in range(count)]
    rng, path = np.random.default_rng(0), tmp_path / f"vgg-face{suffix}"
    kernels = [rng.random(layer.weight.shape, np.float32) for layer in layers]
    if suffix == ".h5":
        with h5py.File(path, "w") as file:
            for name, kernel in zip(names, kernels, strict=True):
                file[f"{name}/{name}/kernel:0"] = kernel.transpose(2, 3, 1, 0)
                file[f"{name}/{name}/bias:0"] = kernel[:, 0, 0, 0]
    else:
        tensors = {f"{name}.weight": kernel for name, kernel in zip(names, kernels, strict=True)}
        biases = {f"{name}.bias": tensors[f"{name}.weight"][:, 0, 0, 0].copy() for name in names}
        save_file(tensors | biases, path)
    recipe = make_recipe(options={"weights": path})
    assert recipe.config.normalise.startswith("vgg-face")
    load_initial_weights(network, recipe.initial_weights)
    for layer, kernel in zip(layers, kernels, strict=True):
        assert (layer.weight.detach().numpy() == kernel).all()
    with pytest.raises(ModelError, match="does not fit the backbone tiny"):
        load_initial_weights(
            build_network(make_recipe(size="small").config, 2), recipe.initial_weights
        )


def test_hub_weights_load():
    recipe = make_recipe(
        "complementary", options={"backbone": "resnet18", "fusion": "four-channel"}
    )
    try:
        _ = recipe.initial_weights.file
    except ModelError as error:
        if not str(error).startswith("cannot download"):
            raise
        pytest.skip(str(error))
    network = build_network(recipe.config, 2)
    load_initial_weights(network, recipe.initial_weights)
    backbone = network.trunk("shared").backbone
    assert torch.allclose(backbone.conv1.weight[:, 3], backbone.conv1.weight[:, :3].mean(1))
    assert backbone.layer4[1].bn2.running_mean.any()


def test_the_full_size_on_a_cpu_first_says_how_long_it_will_take(stored, settings, caplog):
    options = QUICK | {"backbone": "tiny", "features": 16}
    with caplog.at_level(logging.INFO, "stages"):
        train(stored["crops"], "common", options=options, settings=settings).finish()
    assert "will take about" in caplog.messages[0] and '`size="small"`' in caplog.messages[0]


@pytest.mark.parametrize(
    "method, options, message",
    [
        ("attention", {"fusion": "separate"}, "`fusion` is not an option of"),
        ("common", {"modality": "rgb"}, "need `modality"),
        ("attention", {"backbone": "vgg19"}, "there is no backbone 'vgg19'"),
        ("attention", {"lstm_layers": 4}, "`lstm_layers` should be less than or equal to 3, not 4"),
        ("attention", {"epochs": "many"}, "`epochs` should be a valid integer"),
        ("attention", {"gate": "relu"}, "`gate` should be 'sigmoid' or 'softmax'"),
        ("attention", {"weights": "vgg.pth"}, "is a pickle"),
        ("complementary", {"freeze": True}, "`freeze` would keep random weights"),
    ],
)
def test_options_that_make_no_sense_are_refused(method, options, message):
    with pytest.raises(UsageError, match=message):
        make_recipe(method, options=options)


def test_out_never_replaces_another_file_unasked(stored, settings, tmp_path):
    out = tmp_path / "model.safetensors"
    out.write_text("mine")

    def run(**more):
        train(
            stored["crops"], size="small", options=QUICK, out=str(out), settings=settings, **more
        ).sets()

    with pytest.raises(UsageError, match="overwrite"):
        run()
    assert out.read_text() == "mine"
    run(overwrite=True)
    run()
    assert Checkpoint.open(out).config.method == "attention"
    assert {file.stat().st_mode & 0o777 for file in (out, *settings.work.glob("train/*/*"))} == {
        0o600
    }


DAMAGE = {
    "cut": (lambda content: content[:-100], "is damaged"),
    "empty": (lambda content: b"", "is damaged"),
    "weight": (lambda content: content[:-9000] + b"\x55" + content[-8999:], "is damaged"),
    "description": (lambda content: content.replace(b"s003", b"s004"), "is damaged"),
    "newer": (lambda content: content.replace(b'version\\": 1', b'version\\": 9'), "upgrade rgbd"),
    "foreign": (lambda content: content.replace(b'"rgbd"', b'"timm"'), "not a checkpoint of rgbd"),
}


@pytest.mark.parametrize("damage, message", DAMAGE.values(), ids=DAMAGE)
def test_a_bad_checkpoint_gives_one_clear_line(
    stored, trained, settings, tmp_path, damage, message
):
    path = tmp_path / "bad.safetensors"
    path.write_bytes(damage(trained.files[0].read_bytes()))
    with pytest.raises(ModelError, match=rf"^[^\n]*bad\.safetensors[^\n]*{message}[^\n]*$"):
        extract(stored["crops"], model=path, settings=settings).finish()


def test_a_checkpoint_after_the_shards_is_not_ignored(trained, settings):
    with pytest.raises(UsageError, match="must come before the shards"):
        extract(trained.files[::-1], model="baseline", settings=settings).finish()


def test_extract_without_a_checkpoint_never_imports_torch(shell, stored):
    done = shell(
        "rgbd extract $CROPS --model baseline", CROPS=stored["crops"].manifest, PYTHONVERBOSE=1
    )
    assert done.returncode == 0
    assert "import 'numpy'" in done.stderr and "import 'torch'" not in done.stderr


@pytest.mark.parametrize(
    "method, options",
    [("attention", {}), ("complementary", {"depth_backbone": "embedder"}), ("common", {})],
)
def test_onnx_gives_what_extract_does(stored, settings, tmp_path, method, options):
    made = quick(stored["crops"], settings, method, **options)
    export(made.files[0], tmp_path / "model.onnx")
    config = Checkpoint.open(made.files[0]).config
    crops = [crop_from_row(row) for row in rows_of(stored["crops"].read())[:5]]
    session = import_onnxruntime().InferenceSession(tmp_path / "model.onnx")
    found = session.run(None, dict(zip(("rgb", "depth"), cut_inputs(config, crops), strict=True)))
    table = extract(made, settings=settings).finish().read()
    for channel, rows in zip(config.channels, found, strict=True):
        assert rows == pytest.approx(table[f"embeddings/{channel}"][:5], rel=1e-3, abs=1e-4)
    with pytest.raises(UsageError, match="overwrite"):
        export(made.files[0], tmp_path / "model.onnx")


def test_fine_tuning_starts_from_the_shipped_embedder(stored, settings):
    def depth_of(source, **models):
        return extract(source, settings=settings, **models).finish().read()["embeddings/depth"]

    shipped = depth_of(stored["crops"], model="baseline", depth_model="default")
    still = depth_of(quick(stored["crops"], settings, "embedder", rate=1e-12))
    moved = depth_of(quick(stored["crops"], settings, "embedder"))
    assert (
        np.abs(still - shipped).max() < 1e-3 * np.abs(shipped).max() < np.abs(moved - shipped).max()
    )


def test_a_tuned_embedder_can_replace_the_shipped_one(stored, four_each, trained, settings):
    def embeddings(crops, path):
        return extract(crops, model="baseline", depth_model=path, settings=settings)

    tuned = quick(four_each, settings, "embedder").files[0]
    result = evaluate(embeddings(four_each, tuned), settings=settings).result
    assert set(result["results"]) == {"rgb", "depth", "fused"}
    with pytest.raises(RgbdError, match="trained or validated on 36 of the probes"):
        evaluate(embeddings(stored["crops"], tuned), settings=settings)
    with pytest.raises(UsageError, match="not trained with `method"):
        embeddings(four_each, trained.files[0])


def test_a_tuned_embedders_half_precision_is_recorded(four_each, settings, monkeypatch):
    tuned = str(quick(four_each, settings, "embedder").files[0])
    monkeypatch.setattr("stages.extraction.checkpoints.choose_torch_gpu", lambda device: 0)
    for asked, recorded in (("auto", "float16"), ("float32", "float32")):
        work = EmbedderExtractor("baseline", tuned, replace(settings, precision=asked))
        assert work.step(four_each.shards[0].header).options["precision"] == recorded


def test_training_and_extraction_leave_the_host_as_it_was(stored, settings):
    def host():
        return torch.get_num_threads(), torch.get_rng_state().tolist(), list(warnings.filters)

    quick(stored["crops"], settings, steps=1)  # Imports add filters of their own.
    usual = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        before = host()
        extract(quick(stored["crops"], settings), settings=settings).finish()
        assert host() == before
    finally:
        torch.set_num_threads(usual)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
@pytest.mark.parametrize("half", [True, False])
def test_float32_on_a_gpu_is_not_tf32(half):
    with inference_precision(torch.device("cuda"), half):
        assert torch.backends.cudnn.allow_tf32 == half
    assert torch.backends.cudnn.allow_tf32


def test_attention_maps_cover_the_face(stored, trained):
    crops = [crop_from_row(row) for row in rows_of(stored["crops"].read())[:2]]
    faces, weights, depths = attention_maps(trained.files[0], crops)
    assert (faces.shape, depths.shape, weights.shape) == ((2, 56, 56, 3), (2, 56, 56), (2, 7, 7))
    assert 0 < weights.min() < weights.max() < 1


@pytest.mark.cuda
@pytest.mark.parametrize("method", ["attention", "complementary", "common"])
def test_cuda_trains_in_mixed_precision_and_extracts_as_the_cpu_does(four_each, settings, method):
    on_gpu = replace(settings, device="cuda")
    made = quick(four_each, on_gpu, method, steps=100, batch_size=12)
    checkpoint = Checkpoint.open(made.files[0])
    assert checkpoint.training["precision"] == "mixed"
    assert checkpoint.curve[-1]["loss"] < checkpoint.curve[0]["loss"]
    tables = [extract(made, settings=one).finish().read() for one in (settings, on_gpu)]
    for channel in checkpoint.config.channels:
        one, other = (torch.from_numpy(table[f"embeddings/{channel}"]) for table in tables)
        assert torch.cosine_similarity(one, other).min() >= 0.999
