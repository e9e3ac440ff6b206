"""The report's charts, as inline SVG."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evstream.evaluation.markup import Markup, tag

_WIDTH, _MARGIN, _ROW = 900, 64, 22
_MOST_POINTS = 300


class Bar(NamedTuple):
    label: str
    start: int
    end: int
    style: str  # truth, right or wrong


class TimelineRow(NamedTuple):
    """Bars, or a curve of times and counts."""

    name: str
    bars: Sequence[Bar] = ()
    curve: Sequence[tuple[int, int]] = ()


def timeline(rows: list[TimelineRow], first: int, last: int) -> Markup:
    """From the sensor time `first` to `last`."""
    scale = (_WIDTH - _MARGIN) / max(last - first, 1)

    def x_of(t: int) -> float:
        return round(_MARGIN + min(max(t - first, 0) * scale, _WIDTH - _MARGIN - 2), 1)

    parts = [tag("text", row.name, x=0, y=_ROW * index + 13) for index, row in enumerate(rows)]
    for index, row in enumerate(rows):
        y = _ROW * index
        for label, start, end, style in row.bars:
            x, width = x_of(start), max(x_of(end) - x_of(start), 2)
            title = tag("title", f"{label}, {(start - first) / 1e6:.2f} to {(end - first) / 1e6:.2f} s")
            parts.append(tag("rect", title, x=x, y=y, width=width, height=18, rx=3, class_=style))
            if width > 6.5 * len(label) + 6:
                parts.append(tag("text", label, x=x + 4, y=y + 13, class_="inside"))
        if row.curve:
            most = max(1, *(count for _, count in row.curve))
            points = [*row.curve[:: len(row.curve) // _MOST_POINTS + 1], (last, row.curve[-1][1])]
            corners = " ".join(f"{x_of(t)},{y + 18 - 16 * count / most:.1f}" for t, count in points)
            parts.append(tag("polyline", points=corners, class_="curve"))
    height = _ROW * len(rows) + 12
    parts.append(tag("text", "0 s", x=_MARGIN, y=height - 1))
    parts.append(tag("text", f"{(last - first) / 1e6:.3g} s", x=_WIDTH, y=height - 1, text_anchor="end"))
    return tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {height}", class_="timeline")


def precision_recall(title: str, recall: np.ndarray, precision: np.ndarray) -> Markup:
    kept = np.unique(np.linspace(0, len(recall) - 1, min(len(recall), _MOST_POINTS)).astype(int))
    corners = (
        [(0.0, precision[0]), *zip(recall[kept], precision[kept], strict=True), (recall[-1], 0.0)]
        if len(recall)
        else []
    )
    parts = [
        tag("rect", x=30, y=22, width=140, height=140, class_="frame"),
        tag("polyline", points=" ".join(f"{30 + 140 * x:.1f},{162 - 140 * y:.1f}" for x, y in corners), class_="curve"),
        tag("text", title, x=100, y=13, text_anchor="middle", class_="title"),
        tag("text", "recall", x=100, y=177, text_anchor="middle"),
        tag("text", "precision", transform="translate(20,92) rotate(-90)", text_anchor="middle"),
        *(tag("text", text, x=x, y=y) for text, x, y in (("0", 20, 174), ("1", 165, 174), ("1", 20, 30))),
    ]
    return tag("svg", *parts, viewBox="0 0 180 182", class_="chart")
