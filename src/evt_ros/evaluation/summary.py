"""The gestures of all recordings, in metrics.json and the report."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from evstream.evaluation.charts import precision_recall
from evstream.evaluation.figures import Figure, sample_count
from evstream.evaluation.markup import Markup, table, tag
from evstream.evaluation.scorer import Summary
from evstream.evaluation.worst_cases import WORST_CASES, case, gallery, picture_at
from evt_ros.evaluation.scorer import GestureFindings
from evt_ros.evaluation.scores import GestureTally
from evt_ros.labels import NONE

_PICTURE_US = 120_000
_LARGEST_SQUARE = 40  # With more labels, only those that were found get a column.
_SEVERITY = ("false", "wrong", "missed", "repeated")  # A robot is hurt most by a sure gesture that nobody made.


class GestureSummary(Summary[GestureFindings]):
    FIGURES: ClassVar = {
        "clips_right": Figure("Gestures started, with no other label", "%", True),
        "clip_accuracy": Figure("Clip accuracy, as in the paper", "%", True),
        "precision": Figure("Starts that were right", "%", True),
        "recall": Figure("Gestures found", "%", True),
        "time_to_detection_ms": Figure("Median time to detection", "ms", False),
        "false_per_hour": Figure("False, wrong or repeated starts", "per hour", False),
    }

    def __init__(self, findings: list[GestureFindings]) -> None:
        super().__init__(findings)
        self._tally, tallies = GestureTally(), [own.tally for own in findings if own.tally]
        for tally in tallies:
            self._tally.add(tally)
        self.metrics = self._tally.metrics() if tallies else None

    @staticmethod
    def described(findings: GestureFindings | None) -> dict[str, Any]:
        if not findings:
            return {"gestures": [], "mistakes": 0}
        gestures = [
            {"label": own.label, "t": (own.start - findings.extent.first) / 1e6, "score": round(own.score, 3)}
            for own in findings.detections
        ]
        return {"gestures": gestures, "mistakes": findings.mistake_count}

    def verdict(self) -> str:
        if not self.metrics:
            return f"{sum(len(own.detections) for own in self.findings)} gestures were detected"
        right, false = self.metrics["clips_right"], self.metrics["false_per_hour"]["count"]
        return f"{right['count']} of {right['of']} gesture labels right, with {false} false, wrong or repeated starts"

    def cost(self, model_cost: dict[str, int]) -> dict[str, Any]:
        patches = sum(own.tokens for own in self.findings) / max(sum(own.active_windows for own in self.findings), 1)
        cost = super().cost(model_cost)
        flops = cost["flops_per_window"] + patches * model_cost.get("flops_per_token", 0)
        return cost | {"flops_per_window": round(flops), "active_patches": round(patches, 1)}

    def section(self, mode: str) -> Iterator[Markup]:
        metrics = self.metrics
        assert metrics
        confusion = metrics["confusion"]
        diagonal = confusion if len(confusion) <= _LARGEST_SQUARE else ()
        columns = [*sorted({*diagonal, *(found for row in confusion.values() for found in row)} - {NONE}), NONE]

        def cell(truth: str, found: str) -> Markup:
            count, colour = confusion[truth].get(found, 0), "28,124,74" if truth == found else "192,57,43"
            return tag(
                "td",
                count or "",
                style=f"background:rgba({colour},{0.6 * (count / sum(confusion[truth].values())) ** 0.6:.2f})",
            )

        yield tag("h2", "Gestures")
        yield tag("h3", "The truth, against the first gesture that started")
        rows = (
            [truth, *(cell(truth, found) for found in columns), sample_count(metrics["per_label"][truth])]
            for truth in confusion
        )
        yield table(["truth", *columns, "clip accuracy"], rows, class_="confusion")
        hits = np.cumsum([hit for _, hit in sorted(self._tally.ranked, reverse=True)])
        yield tag("h3", "What a higher threshold would trade")
        yield precision_recall(
            f"{len(hits)} starts, by score", hits / max(metrics["recall"]["of"], 1), hits / np.arange(1, len(hits) + 1)
        )
        yield from gallery(list(self._worst_cases()))

    def _worst_cases(self) -> Iterator[Markup]:
        mistakes = [(mistake, own.extent) for own in self.findings for mistake in own.mistakes]
        mistakes.sort(key=lambda pair: (_SEVERITY.index(pair[0].kind), -pair[0].score))
        for mistake, extent in mistakes[:WORST_CASES]:
            text = {"missed": f"{mistake.truth} was missed", "repeated": f"{mistake.truth} started twice"}.get(
                mistake.kind, f"{mistake.found} ({mistake.score:.2f}) where the truth is {mistake.truth}"
            )
            yield case(picture_at(extent, mistake.t, _PICTURE_US), extent, mistake.t, text, "single")
