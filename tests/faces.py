"""Made-up captures that behave as the default embedders' do, and galleries of them."""

import numpy as np
from embedded import people

from stages.gallery.decisions import Policy, decide
from stages.gallery.enrolment import enrol_rows
from stages.gallery.model import Model
from stages.gallery.search import Index
from stages.scoring.probes import video_groups
from stages.shards.columns import embedding_column

RGB, DEPTH = embedding_column("rgb"), embedding_column("depth")
MODEL = Model({"rgb": "arcface", "depth": "relief-1"}, {}, "cosine")


def faces(subjects=20, each=3, gallery=1, seed=0, rgb=0.6, depth=0.5):
    """Good captures. In depth, people are more alike than in colour."""
    table = people(subjects, each, gallery, seed, noise={"rgb": rgb, "depth": depth}, width=128)
    table[DEPTH] = table[DEPTH][:, :32] + 0.6 * np.resize([1, -1], 32).astype(np.float32)
    quality = {"face_shape": 8, "pose": 5, "turn": 5, "light": 120, "grain": 0.01, "mouth": 1}
    return table | {f"quality/{n}": np.full(subjects * each, float(v)) for n, v in quality.items()}


def darkened(table, rows=slice(None), grain=0.25):
    """As dark pictures do, these lose their person and come to resemble each other."""
    table = {name: column.copy() for name, column in table.items()}
    kept = np.exp(-5.6 * (grain - 0.05))
    noise = np.random.default_rng(1).normal(size=table[RGB][rows].shape)
    table[RGB][rows] = kept * table[RGB][rows] + (1 - kept) * (np.resize([1, -1], 128) + noise)
    table["quality/grain"][rows], table["quality/light"][rows] = grain, 10
    return table


def without(table, modality):
    blank = np.full(len(table["id"]), "")
    kept = {name: column for name, column in table.items() if name != embedding_column(modality)}
    return kept | {f"{modality}_path": blank}


def enrol(gallery, table, name=None, force=False):
    return enrol_rows(gallery, [(table, "")], MODEL, name, force)


def decisions(gallery, table, **policy):
    return decide(Index.load(gallery), table, MODEL, Policy(**policy), video_groups(table))


def accepted(gallery, table, **policy):
    return np.mean([one.match is not None for one in decisions(gallery, table, **policy)])


def named(gallery, table, **policy):
    return np.mean([one.match == one.subject for one in decisions(gallery, table, **policy)])
