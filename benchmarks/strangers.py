"""How often `identify` names enrolled people and accepts strangers, at its default threshold.

RGBD_PACK=... python benchmarks/strangers.py FOLDER_SET...

Each of 40 seeded draws enrols half the people, and probes with everyone's other captures.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import print_row

from stages.core.table import take
from stages.gallery.decisions import Policy, decide
from stages.gallery.enrolment import enrol_rows
from stages.gallery.model import Model
from stages.gallery.search import Index
from stages.gallery.store import Gallery
from stages.pipeline import default_embeddings

DRAWS = 40
# Which of a person's captures are enrolled, and which channel the probes go without.
CASES = {
    "gallery capture; both": (False, ""),
    "gallery capture; colour": (False, "embeddings/depth"),
    "gallery capture; depth": (False, "embeddings/rgb"),
    "every capture; both": (True, ""),
}


def draw(table, model, seed, every, without):
    """The shares of strangers accepted, and of enrolled people's probes named rightly."""
    people = np.random.default_rng(seed).permutation(np.unique(table["subject"]))
    inside, first = (
        np.isin(table["subject"], people[: len(people) // 2]),
        table["role"] == "gallery",
    )
    with tempfile.TemporaryDirectory() as folder:
        enrol_rows(Gallery(folder), [(take(table, inside & (first | every)), "")], model, None)
        index = Index(Gallery(folder))
    probes = {name: column for name, column in table.items() if name != without}
    found = np.array([one.match or "" for one in decide(index, probes, model, Policy())])
    return (found[~inside] != "").mean(), (found == table["subject"])[inside & ~first].mean()


if __name__ == "__main__":
    columns = "Strangers accepted: mean, worst", "Named rightly: mean, worst"
    print_row("Set", "Enrolled; probes", *columns, header=True)
    for root in map(Path, sys.argv[1:]):
        source = default_embeddings("folder", root).finish()
        rows, model = source.read(), Model.of(source.history[-1])
        for case, options in CASES.items():
            false, named = np.transpose([draw(rows, model, n, *options) for n in range(DRAWS)])
            rates = (
                f"{false.mean():.1%}, {false.max():.1%}",
                f"{named.mean():.1%}, {named.min():.1%}",
            )
            print_row(root.name, case, *rates)
