"""How often `identify` names members and accepts strangers, at its default threshold.

RGBD_PACK=... python benchmarks/strangers.py named FOLDER_SET...
RGBD_PACK=... python benchmarks/strangers.py mixes FOLDER_SET...

Each seeded draw enrols some people from their gallery capture, as `enroll` would, and probes with
everyone's other captures. No landmarks are given. `mixes` spoils the colour of the enrolments and
of the probes with each simulated fault, so it takes well-lit sets.
"""

import argparse
import itertools
import logging
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from spoilt import embedded
from timing import print_row

from stages.core.table import concatenate, take
from stages.errors import RgbdError
from stages.gallery.decisions import Policy, decide
from stages.gallery.enrolment import enrol_rows
from stages.gallery.search import Index
from stages.gallery.store import Gallery
from stages.synth.faults import FAULTS

FRAMES, ENROLLED_FRAMES = 4, 6


def matches(enrolled, probes, model, groups=None):
    """The name given to each row of the probes, or ''."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            enrol_rows(Gallery(folder), [(enrolled, "")], model, None)
        except RgbdError:
            return np.full(len(probes["id"]), "")
        index = Index.load(Gallery(folder))
    decisions = decide(index, probes, model, Policy(top=1), groups)
    return np.array([one.match or "" for one in decisions])[
        slice(None) if groups is None else groups
    ]


def drawn(table, size, draw):
    """So many of the people; by default half."""
    people = np.unique(table["subject"])
    if size == 1:
        return people[[draw % len(people)]]
    return np.random.default_rng(draw).permutation(people)[: size or len(people) // 2]


def without(table, modality):
    blank = np.full(len(table["id"]), "")
    kept = {name: c for name, c in table.items() if name != f"embeddings/{modality}"}
    return kept | {f"{modality}_path": blank}


def places(subjects):
    """Each row's place among its subject's."""
    seen = Counter()
    return np.array([seen.update([name]) or seen[name] - 1 for name in subjects])


def rates(table, enrolled, model, draws, frames=1):
    """Strangers accepted and members named: the mean, and the worst draw."""
    probes = take(table, ~enrolled)
    runs = np.char.add(probes["subject"], np.char.mod("/%05d", places(probes["subject"]) // frames))
    groups, found = np.unique(runs, return_inverse=True)[1], []
    for draw in range(draws):
        people = drawn(table, 0, draw)
        gallery = take(table, enrolled & np.isin(table["subject"], people))
        names, member = matches(gallery, probes, model, groups), np.isin(probes["subject"], people)
        found.append(((names != "")[~member].mean(), (names == probes["subject"])[member].mean()))
    false, named = np.transpose(found)
    return f"{false.mean():.2%}, {false.max():.1%}", f"{named.mean():.1%}, {named.min():.1%}"


def named(roots, draws):
    columns = "Strangers accepted: mean, worst", "Members named: mean, worst"
    print_row("Set", "Enrolled; probes", *columns, header=True)
    for root in roots:
        tables, model = embedded(root, ["none"])
        table = tables["none"]
        first, depth = table["role"] == "gallery", without(table, "rgb")
        print_row(root.name, "one; one frame", *rates(table, first, model, draws))
        print_row(root.name, "the same, depth alone", *rates(depth, first, model, draws))
        each = min(Counter(table["subject"].tolist()).values())
        if each >= 4 * ENROLLED_FRAMES:
            print_row(root.name, "one; four frames", *rates(table, first, model, draws, FRAMES))
            spread = np.linspace(0, each - 1, ENROLLED_FRAMES).astype(int)
            six = np.isin(places(table["subject"]), spread)
            print_row(root.name, "six; four, depth alone", *rates(depth, six, model, draws, FRAMES))


def strangers_accepted(tables, model, size, draws):
    """For each fault of all or half the enrolments, and each of the probes: the mean share."""
    lit, probes = tables["none"], concatenate(list(tables.values()))
    first, found = lit["role"] == "gallery", {}
    for fault, half in itertools.product(tables, (False, True) if size != 1 else (False,)):
        accepted, strangers = np.zeros(len(tables)), 0
        for draw in range(draws):
            people = drawn(lit, size, draw)
            inside, spoilt = (np.isin(lit["subject"], p) for p in (people, people[:: 1 + half]))
            parts = take(tables[fault], first & spoilt), take(lit, first & inside & ~spoilt)
            names = matches(concatenate(parts), probes, model).reshape(len(tables), -1)
            accepted, strangers = (
                accepted + (names[:, ~inside] != "").sum(1),
                strangers + sum(~inside),
            )
        enrolment = f"half {fault}" if half else fault
        found |= {f"{enrolment}; {p}": a / strangers for p, a in zip(tables, accepted, strict=True)}
    return found


def mixes(roots, draws):
    columns = "Mean of all mixes", "Mixes over 1%", "Worst: enrolled; probes"
    print_row("Set", "Camera", "People", *columns, header=True)
    for root in roots:
        tables, model = embedded(root, list(FAULTS))
        colour = {fault: without(table, "depth") for fault, table in tables.items()}
        cameras = {"colour and depth": tables, "colour": colour}
        for camera, size in itertools.product(cameras, (1, 3, 0)):
            found = strangers_accepted(cameras[camera], model, size, draws)
            shares, worst = np.array(list(found.values())), max(found, key=found.get)
            cells = f"{shares.mean():.2%}", f"{(shares > 0.01).sum()} of {len(shares)}"
            print_row(root.name, camera, size or "half", *cells, f"{worst}: {found[worst]:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["named", "mixes"])
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--draws", type=int, default=40)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    {"named": named, "mixes": mixes}[arguments.table](arguments.sets, arguments.draws)
