"""The report's charts, as inline SVG."""

import numpy as np

from evp.evaluation.markup import Markup, tag
from evp.evaluation.session import Outcome
from evt_ros.labels import NONE

_WIDTH, _MARGIN = 900, 64
_MOST_POINTS = 300


def timeline(outcome: Outcome) -> Markup:
    """Truth above, detections below. A detection that is a mistake is red."""
    scale = (_WIDTH - _MARGIN) / max(outcome.last - outcome.first, 1)

    def x_of(t: int) -> float:
        return round(_MARGIN + min(max(t - outcome.first, 0) * scale, _WIDTH - _MARGIN - 2), 1)

    def bar(label: str, start: int, end: int, y: int, kind: str) -> list[Markup]:
        x, width = x_of(start), max(x_of(end) - x_of(start), 2)
        title = tag("title", f"{label}, {(start - outcome.first) / 1e6:.2f} to {(end - outcome.first) / 1e6:.2f} s")
        text = [tag("text", label, x=x + 4, y=y + 13, class_="inside")] if width > 6.5 * len(label) + 6 else []
        return [tag("rect", title, x=x, y=y, width=width, height=18, rx=3, class_=kind), *text]

    rows: list[tuple[str, list[Markup]]] = []
    wrong = {mistake.t for mistake in outcome.mistakes}
    if outcome.intervals is not None:
        rows.append(
            ("truth", [part for own in outcome.intervals if own.label != NONE for part in bar(*own, 0, "truth")])
        )
    if outcome.intervals is not None or outcome.detections:
        y, plain = 22 * len(rows), "truth" if outcome.intervals is None else "right"
        rows.append(
            (
                "found",
                [
                    part
                    for own in outcome.detections
                    for part in bar(*own[:3], y, "wrong" if own.start in wrong else plain)
                ],
            )
        )
    if outcome.line_counts:
        most, y = max(1, *(count for _, count in outcome.line_counts)), 22 * len(rows) + 18
        points = [
            *outcome.line_counts[:: len(outcome.line_counts) // _MOST_POINTS + 1],
            (outcome.last, outcome.line_counts[-1][1]),
        ]
        rows.append(
            (
                f"{most} lines",
                [
                    tag(
                        "polyline",
                        points=" ".join(f"{x_of(t)},{y - 16 * count / most:.1f}" for t, count in points),
                        class_="curve",
                    )
                ],
            )
        )
    names = [tag("text", name, x=0, y=22 * index + 13) for index, (name, _) in enumerate(rows)]
    height = 22 * len(rows) + 12
    axis = [
        tag("text", "0 s", x=_MARGIN, y=height - 1),
        tag("text", f"{outcome.seconds:.3g} s", x=_WIDTH, y=height - 1, text_anchor="end"),
    ]
    return tag(
        "svg",
        *names,
        *(part for _, parts in rows for part in parts),
        *axis,
        viewBox=f"0 0 {_WIDTH} {height}",
        class_="timeline",
    )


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
