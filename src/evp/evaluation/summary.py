"""From the recordings' outcomes to metrics.json, and the comparisons that are made on it."""

import json
import operator
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from evp.evaluation.gesture_scores import GestureTally, spread
from evp.evaluation.layout_scores import LayoutTally
from evp.evaluation.session import Outcome
from evstream.errors import InputError

FORMAT_VERSION = 1
_COMPARISONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, ">": operator.gt, "<": operator.lt}


class Figure(NamedTuple):
    title: str
    unit: str
    higher_is_better: bool


FIGURES = {
    "gestures.clips_right": Figure("Gestures started, with no other label", "%", True),
    "gestures.clip_accuracy": Figure("Clip accuracy, as in the paper", "%", True),
    "gestures.precision": Figure("Starts that were right", "%", True),
    "gestures.recall": Figure("Gestures found", "%", True),
    "gestures.time_to_detection_ms": Figure("Median time to detection", "ms", False),
    "gestures.false_per_hour": Figure("False, wrong or repeated starts", "per hour", False),
    "layout.sAP": Figure("Line average precision, sAP", "", True),
    "layout.jAP": Figure("Junction average precision, jAP", "", True),
    "layout.recall": Figure("Lines found", "%", True),
    "layout.precision": Figure("Lines shown that were right", "%", True),
    "layout.false_structure_per_window": Figure("False wall, floor or ceiling lines", "per window", False),
    "layout.line_offset_px": Figure("Median distance of true ends from their line", "px", False),
    "layout.id_switches_per_10s": Figure("Id switches", "per 10 s of a line", False),
    "layout.wall_distance_error_percent": Figure("Median error of walls within 5 m", "%", False),
    "cost.gestures.ms_per_window": Figure("Time per gesture window", "ms", False),
    "cost.layout.ms_per_window": Figure("Time per layout window", "ms", False),
    "latency_ms.gestures": Figure("Median latency of gesture scores", "ms", False),
    "latency_ms.layout": Figure("Median latency of layouts", "ms", False),
}


class Totals:
    def __init__(self, outcomes: list[Outcome]) -> None:
        self.gestures = GestureTally() if any(outcome.gestures for outcome in outcomes) else None
        self.layout = LayoutTally() if any(outcome.layout for outcome in outcomes) else None
        for outcome in outcomes:
            if self.gestures and outcome.gestures:
                self.gestures.add(outcome.gestures)
            if self.layout and outcome.layout:
                self.layout.add(outcome.layout)


def summarise(
    mode: str, outcomes: list[Outcome], totals: Totals, model_costs: dict[str, dict[str, int]]
) -> dict[str, Any]:
    work: Counter[str] = Counter()
    for outcome in outcomes:
        work.update(outcome.work)
    return {
        "format_version": FORMAT_VERSION,
        "mode": mode,
        "gestures": totals.gestures and totals.gestures.metrics(),
        "layout": totals.layout and totals.layout.metrics(),
        "cost": _cost(work, model_costs),
        "latency_ms": {
            task: spread([value for outcome in outcomes for value in outcome.latencies_ms.get(task, ())])
            for task in ("gestures", "layout")
        },
        "unknown_labels": dict(Counter(label for outcome in outcomes for label in outcome.unknown_labels)),
        "unreadable": sum(bool(outcome.error) for outcome in outcomes),
        "recordings": [_described(outcome) for outcome in outcomes],
    }


def _cost(work: Counter[str], models: dict[str, dict[str, int]]) -> dict[str, Any]:
    cost: dict[str, Any] = {}
    patches = work["tokens"] / max(work["active windows"], 1)
    for task, windows in (("gestures", work["gesture windows"]), ("layout", work["layout windows"])):
        if windows:
            model = models[task]
            cost[task] = {
                "ms_per_window": {"value": round(1000 * work[f"{task} seconds"] / windows, 3), "of": windows},
                "parameters": model.get("parameters"),
                "flops_per_window": round(model.get("flops_per_window", 0) + patches * model.get("flops_per_token", 0)),
            } | ({"active_patches": round(patches, 1)} if task == "gestures" else {})
    return cost


def _described(outcome: Outcome) -> dict[str, Any]:
    if outcome.error:
        return {"path": str(outcome.path), "error": outcome.error}
    return {
        "path": str(outcome.path),
        "sensor": str(outcome.size),
        "seconds": outcome.seconds,
        "streams": dict(outcome.streams),
        "warnings": outcome.warnings,
        "labelled": [task for task in ("gestures", "layout") if getattr(outcome, task)],
        "gestures": [
            {"label": own.label, "t": (own.start - outcome.first) / 1e6, "score": round(own.score, 3)}
            for own in outcome.detections
        ],
        "mistakes": len(outcome.mistakes),
        "most_lines": max((count for _, count in outcome.line_counts), default=0),
    }


def lookup(metrics: Any, name: str) -> Any:
    """The entry at a dotted name, or None. A key may itself hold a dot."""
    if not name or not isinstance(metrics, dict):
        return None if name else metrics
    key = next((key for key in metrics if name == key or name.startswith(f"{key}.")), None)
    return None if key is None else lookup(metrics[key], name[len(key) + 1 :])


def value_of(metrics: dict[str, Any], name: str) -> float | None:
    entry = lookup(metrics, name)
    value = entry.get("value") if isinstance(entry, dict) else entry
    return value if isinstance(value, int | float) else None


def read_baseline(folder: Path) -> dict[str, Any]:
    path = folder / "metrics.json" if folder.is_dir() else folder
    try:
        metrics = json.loads(path.read_bytes())
        if metrics["format_version"] == FORMAT_VERSION and all("path" in own for own in metrics["recordings"]):
            return metrics
    except (ValueError, LookupError, TypeError):
        pass
    raise InputError(f"{path} is not the metrics.json of an earlier run")


def changes(metrics: dict[str, Any], baseline: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, figure in FIGURES.items():
        before, now = value_of(baseline, name), value_of(metrics, name)
        if before is not None and now is not None:
            # Timings differ a little on every run.
            is_same = abs(now - before) <= 0.15 * abs(before) * name.startswith(("cost", "latency"))
            yield (
                name,
                {
                    "before": before,
                    "now": now,
                    "verdict": "same"
                    if is_same
                    else "better"
                    if (now > before) == figure.higher_is_better
                    else "worse",
                },
            )


class Requirement:
    """Such as 'gestures.recall>=90', or 'layout.sAP>=baseline'."""

    def __init__(self, text: str) -> None:
        if not (match := re.fullmatch(r"\s*([^<>=]+?)\s*(>=|<=|==|>|<)\s*(baseline|[-+]?\d*\.?\d+)\s*%?\s*", text)):
            raise InputError(
                f"--require takes NAME>=NUMBER or NAME<=baseline, not {text!r}; names: {', '.join(FIGURES)}"
            )
        self.text, (self._name, self._comparison, self.limit) = text, match.groups()

    def check(self, metrics: dict[str, Any], baseline: dict[str, Any]) -> dict[str, Any]:
        """A figure that was not measured never passes."""
        value, limit = (
            value_of(metrics, self._name),
            value_of(baseline, self._name) if self.limit == "baseline" else float(self.limit),
        )
        return {
            "requirement": self.text,
            "value": value,
            "met": value is not None and limit is not None and _COMPARISONS[self._comparison](value, limit),
        }
