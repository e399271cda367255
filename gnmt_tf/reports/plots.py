"""Figures, and saving one. Text in them is never read as markup."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from gnmt_tf.errors import UserError
from gnmt_tf.formats import atomic

_PLAIN: Any = {"parse_math": False}
_LABEL_OFFSETS = [(4, 3), (4, -10), (4, 13), (4, -20)]
_MOST_LABELS = 200


class Axis(NamedTuple):
    """One side of a heat map."""

    title: str
    labels: Sequence[str]


class Panel(NamedTuple):
    """Named lines of (x, y) points."""

    x: str
    y: str
    lines: Mapping[str, Sequence[tuple[float, float]]]


def heat_map(
    values: Any, rows: Axis, columns: Axis, unit: str, *, numbered: bool = False
) -> Figure:
    """A cell for each value. If `numbered`, it shows the value too."""
    values, cell = np.asarray(values), 0.7 if numbered else 0.3
    width, height = np.clip(cell * np.array(values.shape[::-1]) + [2.8, 1.6], 4, 30)
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(values, cmap="Blues", aspect="auto")
    figure.colorbar(image, label=unit)
    axes.set(xlabel=columns.title, ylabel=rows.title)
    axes.set_xticks(range(values.shape[1]), columns.labels, rotation=90 * (not numbered), **_PLAIN)
    axes.set_yticks(range(values.shape[0]), rows.labels, **_PLAIN)
    for (row, column), value in np.ndenumerate(values) if numbered else ():
        colour = "white" if value > (values.min() + values.max()) / 2 else "black"
        axes.text(column, row, f"{value:.1f}", ha="center", va="center", color=colour)
    return figure


def lines(*panels: Panel) -> Figure:
    """Panels side by side."""
    figure = Figure((1 + 5 * len(panels), 4), layout="constrained")
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        drawn = [axes.plot(*np.reshape(x, (-1, 2)).T, marker="o")[0] for x in panel.lines.values()]
        axes.set(xlabel=panel.x, ylabel=panel.y)
        axes.grid(alpha=0.3)
        for text in axes.legend(drawn, list(panel.lines)).get_texts():
            text.set(**_PLAIN)
    return figure


def projection(vectors: np.ndarray, labels: Sequence[str], title: str) -> Figure:
    """The vectors' first two principal components. Labels that find no room are left out."""
    if len(vectors) < 3:
        raise UserError(f"a projection needs at least 3 points, not {len(vectors)}")
    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    points, shares = left[:, :2] * sizes[:2], sizes**2 / max(np.sum(sizes**2), 1e-30)
    figure = Figure((10, 7), layout="constrained")
    canvas, axes = FigureCanvasAgg(figure), figure.subplots()
    axes.scatter(points[:, 0], points[:, 1], s=14)
    axes.margins(0.1)
    x, y = (f"component {n + 1}, {shares[n]:.0%} of the variance" for n in range(2))
    axes.set(title=title, xlabel=x, ylabel=y)
    figure.draw_without_rendering()
    taken: list[Any] = []
    for point, label in zip(points[:_MOST_LABELS], labels, strict=False):
        side = 1 if point[0] < np.mean(axes.get_xlim()) else -1
        style = {"ha": "left" if side > 0 else "right", "size": 8, "in_layout": False, **_PLAIN}
        for across, up in _LABEL_OFFSETS:
            text = axes.annotate(
                label, point, (side * across, up), "data", "offset points", **style
            )
            box = text.get_window_extent(canvas.get_renderer())
            if not box.count_overlaps(taken):
                taken.append(box)
                break
            text.remove()
    return figure


def check_format(path: Path) -> None:
    """Refuse a file name that `save` would, before any work is done."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"{path} must end in .png, .svg or .pdf")


def save(figure: Figure, path: Path) -> None:
    """An SVG holds its text as text, so that a viewer supplies the fonts for any script."""
    check_format(path)
    # In memory first: matplotlib's PDF writer hides a full disk behind another error.
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(drawn := io.BytesIO(), format=path.suffix[1:].lower(), dpi=110)
    with atomic.publish(path) as staged:
        staged.write_bytes(drawn.getvalue())
