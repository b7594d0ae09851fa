"""Tables and figures as plain data. A measurement yields them, and `lemmacheck` draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Table:
    """Rows under a header. Floats are shown to four significant digits, and strings as plain text.

    >>> table = Table("Errors", ["depth", "error"], [[1, 0.5], [2, 0.25]])

    Args:
        title: a line above the table.
        header: the name of each column.
        rows: each has one entry for each column.
        caption: a paragraph under the table.
        headline: whether the front page of a report shows it too.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | int | float]]
    caption: str = ""
    headline: bool = False


@dataclass(frozen=True)
class Series:
    """One curve or cloud of a `Plot`.

    >>> series = Series("bound", [1, 2, 3], [1.0, 0.5, 0.25], "dashed")

    Args:
        label: its name in the legend, or "" for none.
        x: (points,), the horizontal coordinates.
        y: (points,), the vertical ones.
        style: a solid line, a dashed one, or separate points.
        error: (points,), the half-width of a bar around each `y`.
    """

    label: str
    x: Sequence[float]
    y: Sequence[float]
    style: Literal["line", "dashed", "points"] = "line"
    error: Sequence[float] | None = None


@dataclass(frozen=True)
class Plot:
    """Series on one pair of axes.

    >>> plot = Plot("Error", "depth", "error", [Series("measured", [1, 2], [0.5, 0.25])], log_y=True)

    Args:
        title: a line above the axes.
        x_label: the quantity on the horizontal axis.
        y_label: the quantity on the vertical axis.
        series: the curves and clouds.
        log_x: whether the horizontal axis is logarithmic.
        log_y: whether the vertical axis is.
        caption: a paragraph under the figure.
    """

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = False
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    """Labelled images in a grid.

    >>> picture = Picture("Inputs", [("a ramp", [[0.0, 0.5, 1.0]])])

    Args:
        title: a line above the grid.
        images: pairs of a label and an array (height, width) or (height, width, 3) with values in [0, 1].
        columns: how many images stand side by side.
        regions: whether the arrays (height, width) hold integer labels, each of which gets a colour.
        extent: the coordinates of each image's left, right, bottom and top edge.
            Without it, no axes are drawn.
        axes: the labels of the horizontal and the vertical axis.
        caption: a paragraph under the figure.
    """

    title: str
    images: Sequence[tuple[str, ArrayLike]]
    columns: int = 4
    regions: bool = False
    extent: tuple[float, float, float, float] | None = None
    axes: tuple[str, str] = ("", "")
    caption: str = ""


Exhibit = Table | Plot | Picture
