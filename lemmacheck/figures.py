"""Draws the exhibits that measurements yield."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.ticker
import numpy as np
from matplotlib.figure import Figure

from lemmacheck.markdown import Markdown, table, text
from numerics.exhibits import Exhibit, Picture, Plot, Table
from numerics.files import write_atomically

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_DOTS_PER_INCH = 110
_PLOT_INCHES = (6.8, 4.2)
_PICTURE_INCHES = 9.6  # across, of which one image takes at most half
_TITLE_INCHES = 0.4
_MOST_MARKERS = 15  # more would hide the line that they are on
_LINES = {"line": "-", "dashed": "--", "points": "none"}
_MARKERS = "os^Dv<>Ph*"
_COLOURS = (*(f"C{index}" for index in range(10)), "black", "navy", "gold", "darkred", "teal", "lime")


def draw(exhibit: Plot | Picture, *, legend: Sequence[str] = ()) -> Figure:
    """The exhibit as a matplotlib figure. Labels are drawn as they are typed.

    >>> from numerics.exhibits import Series
    >>> draw(Plot("Loss", "step", "loss", [Series("training", [1, 2], [0.5, 0.25])])).axes[0].get_title()
    'Loss'

    Args:
        exhibit: a plot or a picture, such as one of an outcome's `exhibits`.
        legend: the labels of a family of plots. A series has one colour and marker in all that are given it.
    """
    with matplotlib.rc_context(_STYLE):
        return _plot(exhibit, legend) if isinstance(exhibit, Plot) else _picture(exhibit)


def embed(exhibit: Exhibit, folder: Path, name: str, legend: Sequence[str] = ()) -> Markdown:
    """Markdown that shows the exhibit on a page in `folder`; a figure goes to `figures/<name>.png` there."""
    if isinstance(exhibit, Table):
        title = text(exhibit.title)
        heading = f"**{title}**" if title else ""
        shown = f"{heading}\n\n{table(exhibit.header, exhibit.rows)}"
    else:
        image = io.BytesIO()
        with matplotlib.rc_context(_STYLE):  # tick labels are made only now
            figure = draw(exhibit, legend=legend)
            figure.savefig(image, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
        write_atomically(folder / "figures" / f"{name}.png", image.getvalue())
        shown = f"![{text(exhibit.title)}](figures/{name}.png)"
    return Markdown(f"{shown}\n\n{text(exhibit.caption)}".strip())


def _plot(plot: Plot, legend: Sequence[str]) -> Figure:
    figure = Figure(figsize=_PLOT_INCHES, layout="constrained")
    axes = figure.add_subplot()
    handles: list[Any] = []
    labels = []
    for position, series in enumerate(plot.series):
        index = legend.index(series.label) if series.label in legend else len(legend) + position
        marked = series.style == "points" or (series.style == "line" and len(series.x) <= _MOST_MARKERS)
        drawn = axes.errorbar(
            series.x,
            series.y,
            yerr=series.error,
            label=series.label,
            color=_COLOURS[index % len(_COLOURS)],
            linestyle=_LINES[series.style],
            marker=_MARKERS[index % len(_MARKERS)] if marked else "",
            markersize=4,
            alpha=0.65 if series.style == "points" else 1.0,
        )
        if series.label:
            handles.append(drawn)
            labels.append(series.label)
    axes.set(xlabel=plot.x_label, ylabel=plot.y_label, title=plot.title)
    for axis, set_scale, logarithmic in (
        (axes.xaxis, axes.set_xscale, plot.log_x),
        (axes.yaxis, axes.set_yscale, plot.log_y),
    ):
        if logarithmic:
            set_scale("log")
            axis.set_major_formatter(_PlainLog())
            axis.set_minor_formatter(_PlainLog(minor_thresholds=(1, 0.4)))
    if not plot.log_x and all(isinstance(x, int) for series in plot.series for x in series.x):
        axes.xaxis.set_major_locator(matplotlib.ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.grid(alpha=0.25)
    # Left to find the labels itself, matplotlib passes over those that start with an underscore.
    columns = 2 if len(labels) <= 6 else 3
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    return figure


class _PlainLog(matplotlib.ticker.LogFormatter):
    """Logarithmic tick labels without mathtext, which is switched off to keep users' labels literal."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def _picture(picture: Picture) -> Figure:
    columns = min(picture.columns, len(picture.images))
    rows = math.ceil(len(picture.images) / columns)
    side = _PICTURE_INCHES / max(2, columns)
    figure = Figure(figsize=(side * columns, side * rows + _TITLE_INCHES), layout="constrained")
    figure.suptitle(picture.title)
    for index, (label, image) in enumerate(picture.images, start=1):
        axes = figure.add_subplot(rows, columns, index, title=label)
        if picture.regions:
            colours = matplotlib.colormaps["tab20"]
            pixels = colours(np.asarray(image) % colours.N)
        else:
            pixels = np.clip(np.asarray(image, dtype=float), 0, 1)
        axes.imshow(pixels, cmap="gray", vmin=0, vmax=1, extent=picture.extent, interpolation="nearest")
        if picture.extent is None:
            axes.set_axis_off()
        axes.set(xlabel=picture.axes[0], ylabel=picture.axes[1])
    return figure
