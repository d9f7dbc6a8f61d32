"""The report's figures. Nothing here uses pyplot, so none needs a display or leaves any state."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from statistics import NormalDist
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from stages.results.records import Result
from stages.scoring.metrics import Roc
from stages.scoring.score_matrix import FUSED, spaced

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
_OWN_COLOURS = {"rgb": "#D55E00", "depth": "#0072B2", FUSED: "#111111"}
_COLOURS = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#D55E00", "#0072B2", "#777777")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A name with a dollar sign is no formula.
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,
    "svg.hashsalt": "rgbd",
}
_PANEL = (4.2, 3.1)
_MAX_ACROSS = 3
_MAX_CONDITIONS = 40
_DET_TICKS = (1e-6, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95)
_deviate = np.vectorize(NormalDist().inv_cdf, otypes=[float])


@contextmanager
def styled() -> Iterator[None]:
    """Figures must be made and rendered inside this."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def render(figure: Figure, form: str) -> bytes:
    """A figure as an `svg`, `pdf` or `png` file."""
    out = io.BytesIO()
    figure.savefig(out, format=form, dpi=200)
    return out.getvalue()


def cmc(result: Result) -> Figure:
    """The share of probes whose subject is among the first k."""
    figure, (axes,) = _panels(1)
    for curve, style in _curves(result, "cmc"):
        axes.plot(curve["rank"], np.multiply(curve["rate"], 100), **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _finished(figure, axes, "rank", "identified (%)")


def roc(result: Result) -> Figure:
    """True against false accepts, one to one."""
    return _by_rate(result, "roc", ("far", "false accept rate"), ("tar", "true accept rate (%)"))


def open_set(result: Result) -> Figure:
    """People named rightly against strangers accepted, one to many."""
    return _by_rate(result, "dir", ("fpir", "strangers accepted (FPIR)"), ("dir", "DIR (%)"))


def det(result: Result) -> Figure:
    """False rejects against false accepts, on normal-deviate scales."""
    figure, (axes,) = _panels(1)
    for curve, style in _curves(result, "roc"):
        rates = np.array([curve["far"], np.subtract(1, curve["tar"])])
        axes.plot(*_deviate(rates[:, ((rates > 0) & (rates < 1)).all(axis=0)]), **style)
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        low, high = min(low, -2.4), max(high, 0.1)
        ticks = [tick for tick in _DET_TICKS if low <= _deviate(tick) <= high]
        axis.set_ticks(_deviate(ticks), map(_percent, ticks))
    return _finished(figure, axes, "false accept rate", "false reject rate")


def histograms(rocs: Mapping[str, Roc]) -> Figure:
    """Each channel's impostor and genuine scores."""
    figure, panels = _panels(len(rocs))
    for axes, (name, one) in zip(panels, rocs.items(), strict=False):
        impostor, genuine = (s[np.isfinite(s)] for s in (one.impostor, one.genuine))
        edges = np.histogram_bin_edges(np.concatenate([impostor, genuine]), 50)
        weights = np.where(impostor > one.cut, 1, one.stands_for)
        for scores, share, kind, colour in (
            (impostor, weights, "impostor", "#777777"),
            (genuine, None, "genuine", _COLOURS[0]),
        ):
            counts = np.histogram(scores, edges, weights=share)[0]
            shares = 100 * counts / max(counts.sum(), 1)
            axes.stairs(shares, edges, fill=True, alpha=0.6, color=colour, label=kind)
        axes.set(title=name, xlabel="score", ylabel="share of their kind (%)")
        axes.xaxis.set_major_locator(MaxNLocator(4))
    panels[0].legend()
    return figure


def conditions(groups: Mapping[str, Result]) -> Figure:
    """Rank-1 with its interval, for each condition and channel."""
    names = list(groups)[:_MAX_CONDITIONS]
    styles = _styles(groups[names[0]])
    figure = Figure((7, 1 + len(names) * (0.12 + 0.09 * len(styles))))
    axes = figure.subplots()
    for number, (channel, style) in enumerate(styles.items()):
        metrics = [groups[name][channel] for name in names]
        rates = np.array([one["rank1"] for one in metrics], float)
        bounds = [one.get("intervals", {}).get("rank1", (np.nan, np.nan)) for one in metrics]
        at = np.arange(len(names)) + 0.7 * ((number + 0.5) / len(styles) - 0.5)
        axes.hlines(at, *100 * np.transpose(bounds), color=style["color"], alpha=0.45)
        axes.plot(100 * rates, at, "o", color=style["color"], label=channel, markersize=4)
    axes.set_yticks(range(len(names)), [name[:40] for name in names])
    axes.set(xlabel="rank-1 (%), with its 95% interval", ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="y", visible=False)
    figure.legend(loc="outside upper center", ncols=min(len(styles), 6))
    return figure


def tsne(embeddings: Mapping[str, np.ndarray], subjects: np.ndarray) -> Figure:
    """Each channel's unit vectors in the plane, with a colour for each subject."""
    from sklearn.manifold import TSNE

    figure, panels = _panels(len(embeddings))
    owners = np.unique(subjects, return_inverse=True)[1]
    for axes, (name, vectors) in zip(panels, embeddings.items(), strict=False):
        known = ~np.isnan(vectors[:, 0])
        perplexity = min(30, (known.sum() - 1) / 5)
        model = TSNE(perplexity=perplexity, init="random", random_state=0, method="exact")
        points = model.fit_transform(vectors[known])
        axes.scatter(
            points[:, 0], points[:, 1], c=owners[known], cmap="tab10", vmin=0, vmax=9, s=16
        )
        axes.set(title=name, xticks=[], yticks=[])
    return figure


def attention(weights: np.ndarray, faces: np.ndarray | None) -> Figure:
    """The mean of the attention maps and, if given faces, a few maps over theirs."""
    shown = [] if faces is None else [(faces[n], weights[n]) for n in spaced(len(faces), 5)]
    figure = Figure((1.9 * (len(shown) + 1) + 0.8, 2.2))
    mean, *panels = figure.subplots(1, len(shown) + 1, squeeze=False)[0]
    picture = mean.imshow(weights.mean(axis=0), cmap="inferno", interpolation="bilinear")
    figure.colorbar(picture, ax=mean, shrink=0.7)
    mean.set_title(f"mean of {len(weights)}")
    for axes, (face, weight) in zip(panels, shown, strict=True):
        axes.imshow(face, extent=(0, 1, 0, 1))
        axes.imshow(
            weight, cmap="inferno", alpha=0.5, extent=(0, 1, 0, 1), interpolation="bilinear"
        )
    for axes in (mean, *panels):
        axes.set_axis_off()
    return figure


def training(curves: Mapping[str, Sequence[Mapping[str, float]]]) -> Figure:
    """Loss and accuracy by epoch for each checkpoint; dashed on held-out captures."""
    figure, panels = _panels(2)
    for axes, measure in zip(panels, ("loss", "accuracy"), strict=True):
        for (name, curve), colour in zip(curves.items(), cycle(_COLOURS)):
            for prefix, line, label in (
                ("", "-", name),
                ("validation_", "--", f"{name}, held out"),
            ):
                if points := [
                    (p["epoch"], p[prefix + measure]) for p in curve if prefix + measure in p
                ]:
                    axes.plot(*np.transpose(points), line, color=colour, label=label, marker=".")
        axes.set(xlabel="epoch", ylabel=measure)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[0].legend()
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    across, down = min(count, _MAX_ACROSS), -(-count // _MAX_ACROSS)
    figure = Figure((_PANEL[0] * across * (0.8 if across > 2 else 1), _PANEL[1] * down))
    return figure, [figure.add_subplot(down, across, n + 1) for n in range(count)]


def _styles(channels: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """`fused` is dashed, since it often lies on top of another channel."""
    spare = cycle(_COLOURS)
    return {
        name: {
            "label": name,
            "color": _OWN_COLOURS.get(name) or next(spare),
            "linestyle": "--" if name == FUSED else "-",
        }
        for name in channels
    }


def _curves(result: Result, kind: str) -> Iterator[tuple[dict[str, list], dict[str, Any]]]:
    for name, style in _styles(result["results"]).items():
        yield result["results"][name]["curves"][kind], style


def _by_rate(result: Result, kind: str, across: tuple[str, str], up: tuple[str, str]) -> Figure:
    figure, (axes,) = _panels(1)
    for curve, style in _curves(result, kind):
        axes.semilogx(curve[across[0]], np.multiply(curve[up[0]], 100), **style)
    axes.xaxis.set_major_formatter(lambda rate, _: _percent(rate))
    axes.xaxis.set_minor_locator(NullLocator())
    return _finished(figure, axes, across[1], up[1])


def _finished(figure: Figure, axes: Axes, across: str, up: str) -> Figure:
    axes.set(xlabel=across, ylabel=up)
    axes.legend()
    return figure


def _percent(rate: float) -> str:
    return f"{100 * rate:g}%"
