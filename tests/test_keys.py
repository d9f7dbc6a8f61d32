"""Each option and each weights file is part of the key of what it makes.

The options are read from the stages' signatures, so a new one is tested without being listed.
"""

import inspect
import shutil
import zipfile
from dataclasses import is_dataclass, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import onnx
import pytest

from stages.align import align
from stages.augment import augment
from stages.evaluate import evaluate
from stages.extract import extract
from stages.fuse import fuse_scores
from stages.models.depth.weights import EMBEDDER, SHIPPED, TEMPLATE
from stages.models.pack import ROLES, pack_file
from stages.preprocess import preprocess
from stages.settings import NO_PACK, Settings
from stages.shards.stream import Stream
from stages.train import train

CHANGE_NOTHING = {"settings", "out", "overwrite"}
FOLDS = "folds: 2\ntrain: {role: gallery}\ngallery: {role: gallery}\nprobes: {role: probe}"
LENS = "{width: 640, height: 480, fx: 570, fy: 570, cx: 320, cy: 240}"


def variations(function, listed):
    """For each option: its name, the arguments that it needs, and those that then change it.

    `listed` gives (needed, changed) for the options whose type does not suggest a value, or None
    for those that are no part of the recipe.
    """
    _, *options = inspect.signature(function).parameters.values()
    types = get_type_hints(function)
    for option in options:
        if option.name in listed:
            if listed[option.name]:
                yield option.name, *listed[option.name]
        elif option.name not in CHANGE_NOTHING:
            for name, value in other_values(option.name, types[option.name], option.default):
                yield name, {}, {option.name: value}


def other_values(name, kind, default):
    if get_origin(kind) in (Union, UnionType):
        kind = next(one for one in get_args(kind) if one is not NoneType)
    if is_dataclass(kind):
        for field, inner in get_type_hints(kind).items():
            for _, value in other_values(field, inner, getattr(kind(), field)):
                yield f"{name}.{field}", kind(**{field: value})
    elif get_origin(kind) is Literal:
        yield name, [choice for choice in get_args(kind) if choice != default][-1]
    elif kind is bool:
        yield name, not default
    elif kind is int:
        yield name, (default or 0) + 2
    elif kind is float:
        yield name, 1.1 if default is None else 0.9 * default + 0.01
    elif isinstance(default, tuple):
        yield name, default[:1]
    else:
        pytest.fail(f"list a way to change {name}")


def made_by(output):
    """The newest file that a stage made."""
    files = Stream.of(getattr(output, "scores", output)).finish().files
    return files[0] if files[0].suffix == ".safetensors" else files[-1]


def ignored_options(function, source, settings, listed, part=lambda file: file.parent, **usual):
    """The options that leave the recipe's folder as it was, which `clean` would take for one."""
    runs = {}

    def run(arguments):
        if (key := repr(arguments)) not in runs:
            given = usual | {"settings": settings} | arguments
            runs[key] = part(made_by(function(source, **given)))
        return runs[key]

    return [
        name
        for name, needed, changed in variations(function, listed)
        if run(needed) == run(needed | changed)
    ]


@pytest.fixture(scope="module")
def few(rendered, tmp_path_factory):
    """A folder of three people, and what each stage makes of it."""
    folder = shutil.copytree(rendered, tmp_path_factory.mktemp("few") / "people")
    header, *rows = (folder / "manifest.csv").read_text().splitlines()
    (folder / "manifest.csv").write_text("\n".join([header, *rows[:3], *rows[5:8], *rows[10:13]]))
    (folder / "folds.yaml").write_text(FOLDS)
    settings = Settings(work=folder.parent / "work", pack="no-pack", device="cpu")
    frames = preprocess("folder", folder, settings=settings).finish()
    crops = align(frames, settings=settings).finish()
    embeddings = extract(crops, model="baseline", settings=settings).finish()
    return {"folder": folder, "frames": frames, "crops": crops, "embeddings": embeddings}


@pytest.fixture
def protocols(few):
    """How to change the protocol, and the fold."""
    folded = {"protocol": str(few["folder"] / "folds.yaml")}
    return {"protocol": ({}, folded), "fold": (folded | {"fold": 1}, {"fold": 2})}


def test_the_options_of_preprocess(few, settings, tmp_path):
    rig = tmp_path / "rig.yaml"
    rig.write_text(f"colour: {LENS}\ndepth: {LENS}\ntranslation_mm: [5, 0, 0]")
    listed = {"root": None, "identities": None, "calibration": ({}, {"calibration": rig})}
    listed["rotate"] = ({}, {"rotate": 90})
    assert ignored_options(preprocess, "folder", settings, listed, root=few["folder"]) == []


def test_the_options_of_align(few, settings):
    listed = {"rotate": ({}, {"rotate": 90})}
    settings = replace(settings, pack=NO_PACK)
    assert ignored_options(align, few["frames"], settings, listed) == []


def test_the_options_of_augment(few, settings, protocols):
    assert ignored_options(augment, few["crops"], settings, protocols) == []


def test_the_options_of_train(few, settings, protocols):
    listed = protocols | {"options": ({}, {"options": {"steps": 2}}), "size": None}
    listed["preset"] = ({}, {"preset": "authors-code"})
    listed["method"] = ({}, {"method": "complementary"})
    usual = {"size": "small", "options": {"steps": 1}}
    assert ignored_options(train, few["crops"], settings, listed, Path, **usual) == []


def test_the_options_of_extract(few, settings, tmp_path):
    one, other = (echo_model(tmp_path / name / "mine.onnx") for name in ("one", "other"))
    listed = {name: ({name: one}, {name: other}) for name in ("model", "depth_model")}
    assert ignored_options(extract, few["crops"], settings, listed, model="baseline") == []


def test_the_settings_that_change_embeddings(few, settings, tmp_path):
    changes = {"pixel_mean": 100, "pixel_std": 100, "channel_order": "BGR"}
    places = {"one_at_a_time", "work", "data", "jobs", "scheduler"}
    tested_with_the_pack = {"pack", "precision", "quick_start", "device"}
    assert vars(settings).keys() == changes.keys() | places | tested_with_the_pack
    model = echo_model(tmp_path / "mine.onnx")
    each = [settings, *(replace(settings, **{name: changes[name]}) for name in changes)]
    made = {made_by(extract(few["crops"], model=model, settings=one)).parent for one in each}
    assert len(made) == len(each)


def test_the_options_of_evaluate(few, settings, protocols, tmp_path):
    (tmp_path / "pairs.csv").write_text("a,b\n{0},{1}\n{0},{3}".format(*few["crops"].read()["id"]))
    listed = protocols | {"pairs": ({}, {"pairs": tmp_path / "pairs.csv"})}
    assert ignored_options(evaluate, few["embeddings"], settings, listed) == []


def test_the_options_of_fuse_scores(few, settings):
    scores = evaluate(few["embeddings"], settings=settings).scores
    weighted = {"rule": "weighted", "weights": [1, 2]}
    listed = {
        "rule": ({"rule": "sum"}, {"rule": "max"}),
        "channels": ({"rule": "sum"}, {"channels": ["rgb"]}),
        "weights": (weighted, {"weights": [2, 1]}),
        "normalise": ({"rule": "sum"}, {"normalise": "minmax"}),
        "fit_on": None,
    }
    assert ignored_options(fuse_scores, scores, settings, listed) == []


def echo_model(path):
    """A model whose embedding is its input. Its bytes depend on its path."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        echo (float[1, 3, 8, 8] x) => (float[1, 192] y) {y = Flatten(x)}""")
    model.doc_string = str(path)
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path)
    return path


def alter(file):
    """Change a weights file's bytes, but not what it computes."""
    if file.suffix == ".npz":
        with zipfile.ZipFile(file, "a") as archive:
            archive.comment = b"altered"
    else:
        model = onnx.load(file)
        model.doc_string += "altered"
        onnx.save(model, file)


def test_each_file_of_the_depth_models(few, settings, tmp_path, monkeypatch):
    def keys():
        crops = align(few["frames"], settings=replace(settings, pack=NO_PACK), redetect=True)
        embeddings = extract(few["crops"], settings=replace(settings, pack=NO_PACK))
        return {"align": made_by(crops), "extract": made_by(embeddings)}

    before = keys()
    for file in (file for file in SHIPPED.iterdir() if file.suffix != ".txt"):
        alter(shutil.copytree(SHIPPED, tmp_path / file.name) / file.name)
        monkeypatch.setenv("RGBD_DEPTH_MODELS", str(tmp_path / file.name))
        changed = {stage for stage, key in keys().items() if key != before[stage]}
        users = {TEMPLATE: {"align", "extract"}, EMBEDDER: {"extract"}}.get(file.name, {"align"})
        assert changed >= users, file.name


def test_each_file_of_the_pack(few, settings, pack, tmp_path):
    def key(role, pack):
        chosen = replace(settings, pack=pack, quick_start=True)
        if role == "detector":
            return made_by(align(few["frames"], redetect=True, settings=chosen))
        return made_by(extract(few["crops"], depth_model="baseline", settings=chosen))

    for role in ROLES:
        altered = shutil.copytree(pack, tmp_path / role)
        alter(pack_file(str(altered), role))
        assert key(role, altered) != key(role, pack)
