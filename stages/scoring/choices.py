"""The names that scoring options take. Nothing heavy is imported, so `--help` can list them."""

from typing import Literal

ScoreKind = Literal["cosine", "pearson"]
TemplateKind = Literal["max", "mean"]
FusionRule = Literal["auto", "accuracy", "sum", "weighted", "max", "product", "logistic"]
Normalisation = Literal["none", "z", "minmax"]
