"""The layouts of all recordings, in metrics.json and the report."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from evlayout_ros.evaluation.average_precision import LINE_THRESHOLDS
from evlayout_ros.evaluation.scorer import LayoutFindings
from evlayout_ros.evaluation.scores import LayoutTally
from evlayout_ros.output.overlay import draw_wireframe
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS
from evstream.evaluation.charts import precision_recall
from evstream.evaluation.figures import Figure
from evstream.evaluation.markup import Markup, table, tag
from evstream.evaluation.scorer import Summary
from evstream.evaluation.worst_cases import WORST_CASES, case, gallery, picture_at
from evstream.picture import caption

_PICTURE_US = 30_000


class LayoutSummary(Summary[LayoutFindings]):
    FIGURES: ClassVar = {
        "sAP": Figure("Line average precision, sAP", "", True),
        "jAP": Figure("Junction average precision, jAP", "", True),
        "recall": Figure("Lines found", "%", True),
        "precision": Figure("Lines shown that were right", "%", True),
        "false_structure_per_window": Figure("False wall, floor or ceiling lines", "per window", False),
        "line_offset_px": Figure("Median distance of true ends from their line", "px", False),
        "id_switches_per_10s": Figure("Id switches", "per 10 s of a line", False),
        "wall_distance_error_percent": Figure("Median error of walls within 5 m", "%", False),
    }

    def __init__(self, findings: list[LayoutFindings]) -> None:
        super().__init__(findings)
        self._tally, tallies = LayoutTally(), [own.tally for own in findings if own.tally]
        for tally in tallies:
            self._tally.add(tally)
        self.metrics = self._tally.metrics() if tallies else None

    @staticmethod
    def described(findings: LayoutFindings | None) -> dict[str, Any]:
        return {"most_lines": findings.most_lines if findings else 0}

    def verdict(self) -> str:
        return "{count} of {of} lines found".format(**self.metrics["recall"]) if self.metrics else ""

    def section(self, mode: str) -> Iterator[Markup]:
        layout = self.metrics
        assert layout
        yield tag("h2", "Layout")
        scope = (
            "all candidates" if mode == "offline" else "only the lines that were published, so it is lower than offline"
        )
        yield tag("p", f"Average precision is taken at 64x64, over {scope}.", class_="note")
        for name, kinds in (("sAP", LINE_KINDS), ("jAP", JUNCTION_KINDS)):
            if rows := [[kind, *layout["per_kind"][kind].values()] for kind in kinds if layout["per_kind"][kind]["of"]]:
                yield table(
                    [
                        "kind",
                        *(f"{name} {threshold}" for threshold in list(layout["per_kind"][kinds[0]])[:-1]),
                        "true ones",
                    ],
                    rows,
                )
        rankings = {kind: self._tally.overall.rankings[kind, LINE_THRESHOLDS[1]] for kind in LINE_KINDS}
        yield tag("h3", f"Precision against recall, at the threshold of {LINE_THRESHOLDS[1]}")
        yield tag(
            "div",
            *(precision_recall(f"{kind} ({own.truths})", *own.curve()) for kind, own in rankings.items() if own.truths),
            class_="gallery",
        )
        for name, title in (
            ("angular_velocity", "angular velocity"),
            ("lux", "illuminance"),
            ("window_ms", "window length"),
        ):
            if slices := layout["slices"][name]:
                yield tag("h3", f"By {title}")
                yield table(
                    [title, "sAP", "jAP", "id switches", "windows"],
                    (
                        [key, own["sAP"]["value"], own["jAP"]["value"], own["id_switches"], own["sAP"]["of"]]
                        for key, own in slices.items()
                    ),
                )
        yield from gallery(list(self._worst_cases()))

    def _worst_cases(self) -> Iterator[Markup]:
        layouts = [(bad, own.extent) for own in self.findings for bad in own.worst]
        for bad, extent in sorted(layouts, key=lambda pair: -pair[0].errors)[:WORST_CASES]:
            events = picture_at(extent, bad.t, _PICTURE_US)
            panels = [events.copy(), events]
            for panel, wireframe, name in zip(panels, (bad.truth, bad.found), ("truth", "found"), strict=True):
                draw_wireframe(panel, wireframe, extent.size)
                caption(panel, name)
            text = f"{bad.errors} lines missed or false, with {len(bad.truth.lines)} true ones"
            yield case(np.hstack(panels), extent, bad.t, text, "pair")
