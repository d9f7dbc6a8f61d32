"""The names that scoring options take. Nothing heavy is imported, so `--help` can list them."""

from typing import Literal

Modality = Literal["rgb", "depth"]
ScoreKind = Literal["cosine", "pearson"]
TemplateKind = Literal["max", "mean"]
FusionRule = Literal["auto", "accuracy", "sum", "weighted", "max", "product", "logistic"]
Normalisation = Literal["none", "z", "minmax"]
FigureFormat = Literal["pdf", "png"]
