"""The rules of docs/architecture.md, checked on the imports."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for package in ("stages", "rgbdcli")
    for file in (ROOT / package).rglob("*.py")
}
STAGES = {f"stages.{name}" for name in ("preprocess", "align", "augment", "train", "extract")}
STAGES |= {
    f"stages.{name}" for name in ("evaluate", "fuse", "import_embeddings", "enroll", "identify")
}
COMPOSERS = {"stages.pipeline"}


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in FILES else node.module


IMPORTS = {name: set(imports_of(file)) for name, file in FILES.items()}


def importers_of(package):
    return {name for name, used in IMPORTS.items() if package in {n.split(".")[0] for n in used}}


def test_there_is_no_import_cycle():
    assert set(graphlib.TopologicalSorter(IMPORTS).static_order()) > FILES.keys()


def package_graph(parent):
    """Which of a package's children import which, by any module of theirs."""
    depth = parent.count(".") + 2

    def child(name):
        return ".".join(name.split(".")[:depth])

    graph = {}
    for name, used in IMPORTS.items():
        if name.startswith(f"{parent}."):
            inside = {child(one) for one in used if one.startswith(f"{parent}.")}
            graph.setdefault(child(name), set()).update(inside - {child(name)})
    return graph


@pytest.mark.parametrize("parent", ["stages", "stages.models", "stages.results", "stages.training"])
def test_no_two_packages_import_each_other(parent):
    graph = package_graph(parent)
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) >= len(graph) > 3


@pytest.mark.parametrize("package", ["core", "geometry", "scoring"])
def test_the_pure_packages_know_no_files_or_models(package):
    allowed = {"stages.core", "stages.errors"}
    assert package_graph("stages")[f"stages.{package}"] <= allowed


def test_in_the_library_only_the_composers_import_a_stage():
    users = {name for name, used in IMPORTS.items() if used & STAGES}
    assert {name for name in users if name.startswith("stages")} == COMPOSERS


def test_the_library_knows_nothing_of_the_command_line():
    assert all(
        name.startswith("rgbdcli") for name in importers_of("rgbdcli") | importers_of("typer")
    )


def test_hdf5_and_openvino_are_known_in_few_places():
    assert importers_of("h5py") == {"stages.shards.hdf5", "stages.models.networks.weights"}  # Keras
    assert importers_of("openvino") == {"stages.models.runtime.imports"}
