"""The report's figures. Nothing here uses pyplot, so none needs a display or leaves any state."""

import io
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle, product
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from stages.core.words import printable
from stages.results.records import ChannelResult, Curves
from stages.results.report.tsne import tsne as lay_out
from stages.results.tables import label
from stages.scoring.metrics import Roc
from stages.scoring.score_matrix import FUSED

if TYPE_CHECKING:
    from stages.models.networks.inference import AttentionMaps

CREATOR = "rgbd report"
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
    "legend.fontsize": 8,
    # Fixed positions save measuring every label, which takes longer than drawing it.
    "axes.titley": 1.0,
    "pdf.fonttype": 42,
    "svg.hashsalt": "rgbd",
}
_PANEL = (2.9, 2.2)  # With its margins, about a column of a two-column paper.
_MAX_ACROSS, _MAX_INSIDE, _LEGEND_ROWS = 3, 5, 14
_MAX_CONDITIONS, _MAX_NAME = 40, 32
_LETTER = 0.075  # Inches, at the widest that is usual.
_DET_TICKS = (1e-6, 0.001, 0.01, 0.1, 0.5, 0.9)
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
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(form, {})
    figure.savefig(out, format=form, dpi=300, metadata={"Creator": CREATOR, **undated})
    return out.getvalue()


def curves(named: Mapping[str, Curves]) -> Iterator[tuple[str, Figure]]:
    """Each kind of curve that the data supports, with a line for each channel or system."""
    first = next(iter(named.values()))
    if first["cmc"]["rank"]:
        yield "cmc", _cmc(named)
    if first["roc"]["far"]:
        axes = ("far", "false accept rate"), ("tar", "true accept rate (%)")
        yield from (("roc", _by_rate(named, "roc", *axes)), ("det", _det(named)))
    if first["dir"]["fpir"]:
        axes = ("fpir", "strangers accepted (FPIR)"), ("dir", "members named (DIR, %)")
        yield "open-set", _by_rate(named, "dir", *axes)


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
        axes.set(title=_short(name), xlabel="score", ylabel="share of their kind (%)")
        axes.xaxis.set_major_locator(MaxNLocator(4))
    panels[0].legend(loc="upper right")
    return figure


def conditions(groups: Mapping[str, Mapping[str, ChannelResult]], key: str) -> Figure:
    """One rate with its interval, for each condition and channel."""
    names = list(groups)[:_MAX_CONDITIONS]
    styles, shown = _styles(groups[names[0]]), [_short(name) for name in names]
    height = len(names) * (0.12 + 0.09 * len(styles))
    margins = (0.25 + _LETTER * max(map(len, shown)), 0.5, _legend_room(styles), 0.1)
    figure, (axes,) = _panels(1, (4.5, max(height, 0.2 * len(styles))), margins)
    for number, (channel, style) in enumerate(styles.items()):
        metrics = [groups[name][channel] for name in names]
        rates = np.array([one[key] for one in metrics], float)
        bounds = [one.get("intervals", {}).get(key, (np.nan, np.nan)) for one in metrics]
        at = np.arange(len(names)) + 0.7 * ((number + 0.5) / len(styles) - 0.5)
        axes.hlines(at, *100 * np.transpose(bounds), color=style["color"], alpha=0.45)
        axes.plot(100 * rates, at, "o", color=style["color"], markersize=4)
    axes.set_yticks(range(len(names)), shown)
    axes.set(xlabel=f"{label(key)} (%)", ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="y", visible=False)
    _legend_beside(figure, axes.lines, styles)
    return figure


def tsne(embeddings: Mapping[str, np.ndarray], subjects: np.ndarray) -> Figure:
    """Each channel's unit vectors in the plane, with a colour and a shape for each subject."""
    names = np.unique(subjects).tolist()
    figure, panels = _panels(
        len(embeddings), (2.5, 2.5), (0.1, 0.1, 0.05, 0.3), _legend_room(names)
    )
    for axes, (channel, vectors) in zip(panels, embeddings.items(), strict=True):
        known = ~np.isnan(vectors[:, 0])
        points = lay_out(vectors[known])
        for name, colour, marker in zip(names, cycle(_COLOURS), cycle("os^DvPX<>*")):
            own = points[subjects[known] == name]
            axes.plot(*own.T, linestyle="", marker=marker, color=colour, markersize=4)
        axes.set(title=_short(channel), xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="#bbbbbb")
    _legend_beside(figure, panels[0].lines, names)
    return figure


def attention(maps: "AttentionMaps", shown: Mapping[int, str]) -> Figure:
    """The mean of the attention maps and, for the faces shown, theirs over colour and depth."""
    side, gap, bar = 1.3, 0.06, 0.75
    rows = ("colour", "with attention", "depth", "with attention") if shown else ("",)
    size = (0.3 + (len(shown) + 1) * (side + gap) + bar, 0.3 + len(rows) * (side + gap))
    figure = Figure(size)

    def cell(row: float, column: int, width: float = side) -> Axes:
        left, bottom = 0.3 + column * (side + gap), size[1] - 0.3 - side - row * (side + gap)
        return figure.add_axes((left / size[0], bottom / size[1], width / size[0], side / size[1]))

    limits = {"vmin": maps.weights.min(), "vmax": maps.weights.max()}
    heat: dict[str, Any] = {"cmap": "inferno", "interpolation": "bilinear", **limits}
    panels = []
    for (column, (face, name)), (row, title) in product(enumerate(shown.items()), enumerate(rows)):
        panels.append(axes := cell(row, column))
        axes.imshow((maps.rgb, maps.depth)[row // 2][face], cmap="gray", extent=(0, 1, 0, 1))
        if row % 2:
            axes.imshow(maps.weights[face], alpha=0.55, extent=(0, 1, 0, 1), **heat)
        axes.set_title("" if row else _short(name, 20), fontsize=8)
        axes.set_ylabel("" if column else title)
    panels.append(mean := cell((len(rows) - 1) / 2, len(shown)))
    picture = mean.imshow(maps.weights.mean(axis=0), **heat)
    mean.set_title(f"mean of {len(maps.weights)}", fontsize=8)
    figure.colorbar(picture, cell((len(rows) - 1) / 2, len(shown) + 1, 0.1))
    for axes in panels:
        axes.set(xticks=[], yticks=[], frame_on=False)
    return figure


def training(curves: Mapping[str, Sequence[Mapping[str, float]]]) -> Figure:
    """Loss and accuracy by epoch for each checkpoint; dashed on held-out captures."""
    figure, panels = _panels(2)
    for axes, measure in zip(panels, ("loss", "accuracy"), strict=True):
        for (name, curve), colour in zip(curves.items(), cycle(_COLOURS)):
            for prefix, line, shown in (
                ("", "-", name),
                ("validation_", "--", f"{name}, held out"),
            ):
                if points := [
                    (p["epoch"], p[prefix + measure]) for p in curve if prefix + measure in p
                ]:
                    axes.plot(*np.transpose(points), line, color=colour, label=shown, marker=".")
        axes.set(xlabel="epoch", ylabel=measure)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[0].legend()
    return figure


def _panels(
    count: int,
    size: tuple[float, float] = _PANEL,
    margins: tuple[float, float, float, float] = (0.65, 0.5, 0.2, 0.3),
    beside: float = 0,
) -> tuple[Figure, list[Axes]]:
    """Axes of a size in inches, each with margins left, below, right and above."""
    left, below, right, above = margins
    across, down = min(count, _MAX_ACROSS), -(-count // _MAX_ACROSS)
    cell = np.add(size, (left + right, below + above))
    whole = cell * (across, down) + (beside, 0)
    figure, panels = Figure(tuple(whole)), []
    for number in range(count):
        corner = cell * (number % across, down - 1 - number // across) + (left, below)
        panels.append(axes := figure.add_axes((*corner / whole, *size / whole)))
        axes.xaxis.set_label_coords(0.5, -0.28 / size[1])
        axes.yaxis.set_label_coords(-(left - 0.2) / size[0], 0.5)
    return figure, panels


def _styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """`fused` is dashed, since it often lies on top of another channel. No two look alike."""
    names = list(names)
    taken = {_OWN_COLOURS.get(name) for name in names}
    colours = [colour for colour in _COLOURS if colour not in taken]
    spare = zip(cycle(colours), cycle(("-", "-.", ":", (0, (6, 2)))))
    styles = {}
    for name in names:
        own = _OWN_COLOURS.get(name), "--" if name == FUSED else "-"
        colour, line = own if own[0] else next(spare)
        styles[name] = {"color": colour, "linestyle": line}
    return styles


def _cmc(named: Mapping[str, Curves]) -> Figure:
    figure, axes = _lines(named, "rank", "identified (%)")
    for name, style in _styles(named).items():
        curve = named[name]["cmc"]
        axes.plot(curve["rank"], np.multiply(curve["rate"], 100), **style)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    return _with_legend(figure, named, "lower right")


def _det(named: Mapping[str, Curves]) -> Figure:
    """False rejects against false accepts, on normal-deviate scales."""
    figure, axes = _lines(named, "false accept rate", "false reject rate")
    for name, style in _styles(named).items():
        rates = np.array([named[name]["roc"]["far"], np.subtract(1, named[name]["roc"]["tar"])])
        axes.plot(*_deviate(rates[:, ((rates > 0) & (rates < 1)).all(axis=0)]), **style)
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        low, high = min(low, -2.4), max(high, 0.1)
        ticks = [tick for tick in _DET_TICKS if low <= _deviate(tick) <= high]
        axis.set_ticks(_deviate(ticks), map(_percent, ticks))
    return _with_legend(figure, named, "lower left")


def _by_rate(
    named: Mapping[str, Curves], kind: str, across: tuple[str, str], up: tuple[str, str]
) -> Figure:
    figure, axes = _lines(named, across[1], up[1])
    for name, style in _styles(named).items():
        curve = named[name][kind]
        axes.semilogx(curve[across[0]], np.multiply(curve[up[0]], 100), **style)
    axes.xaxis.set_major_formatter(lambda rate, _: _percent(rate))
    axes.xaxis.set_minor_locator(NullLocator())
    return _with_legend(figure, named, "lower right")


def _lines(names: Collection[str], across: str, up: str) -> tuple[Figure, Axes]:
    beside = _legend_room(names) if len(names) > _MAX_INSIDE else 0
    figure, (axes,) = _panels(1, margins=(0.65, 0.5, 0.2, 0.1), beside=beside)
    axes.set(xlabel=across, ylabel=up)
    return figure, axes


def _with_legend(figure: Figure, names: Collection[str], corner: Any) -> Figure:
    (axes,) = figure.axes
    if len(names) > _MAX_INSIDE:
        _legend_beside(figure, axes.lines, names)
    else:
        axes.legend(axes.lines, map(_short, names), loc=corner)
    return figure


def _legend_beside(figure: Figure, lines: Iterable[Any], names: Collection[str]) -> None:
    columns = -(-len(names) // _LEGEND_ROWS)
    figure.legend([*lines], [*map(_short, names)], loc="center right", ncols=columns)


def _legend_room(names: Collection[str]) -> float:
    widest = max(len(_short(name)) for name in names)
    return -(-len(names) // _LEGEND_ROWS) * (0.6 + _LETTER * widest)


def _short(name: str, most: int = _MAX_NAME) -> str:
    """The end of a long name, which is the part that differs among paths."""
    name = printable(name)
    return name if len(name) <= most else f"…{name[1 - most :]}"


def _percent(rate: float) -> str:
    return f"{100 * rate:g}%"
