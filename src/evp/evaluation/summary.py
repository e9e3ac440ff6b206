"""From the recordings' outcomes to metrics.json, and the comparisons that are made on it."""

import operator
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evp.evaluation.session import Outcome
from evp.tasks import TASKS
from evstream.errors import InputError
from evstream.evaluation.figures import Figure, spread
from evstream.evaluation.scorer import Summary
from evstream.json_files import read_json

FORMAT_VERSION = 1
_COMPARISONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, ">": operator.gt, "<": operator.lt}


FIGURES = {
    **{f"{task.name}.{name}": figure for task in TASKS for name, figure in task.summary.FIGURES.items()},
    **{f"cost.{task.name}.ms_per_window": Figure(f"Time per {task.node} window", "ms", False) for task in TASKS},
    **{
        f"latency_ms.{task.name}": Figure(f"Median latency of /{task.topics.results[0].name}", "ms", False)
        for task in TASKS
    },
}
Summaries = dict[str, Summary[Any]]  # By the task's name.


def task_summaries(outcomes: list[Outcome]) -> Summaries:
    return {
        task.name: task.summary([own.findings[task.name] for own in outcomes if task.name in own.findings])
        for task in TASKS
    }


def summarise(
    mode: str, outcomes: list[Outcome], summaries: Summaries, model_costs: dict[str, dict[str, int]]
) -> dict[str, Any]:
    findings = [own for outcome in outcomes for own in outcome.findings.values()]
    return {
        "format_version": FORMAT_VERSION,
        "mode": mode,
        **{name: summary.metrics for name, summary in summaries.items()},
        "cost": _cost(outcomes, summaries, model_costs),
        "latency_ms": {
            name: spread([value for outcome in outcomes for value in outcome.latencies_ms.get(name, ())])
            for name in summaries
        },
        "unknown_labels": dict(Counter(label for own in findings for label in own.unknown_labels)),
        "unreadable": sum(bool(outcome.error) for outcome in outcomes),
        "recordings": [_described(outcome) for outcome in outcomes],
    }


def _cost(outcomes: list[Outcome], summaries: Summaries, model_costs: dict[str, dict[str, int]]) -> dict[str, Any]:
    cost = {}
    for name, summary in summaries.items():
        if windows := sum(own.windows for own in summary.findings):
            seconds = sum(outcome.seconds_in.get(name, 0) for outcome in outcomes)
            timing = {"value": round(1000 * seconds / windows, 3), "of": windows}
            cost[name] = {"ms_per_window": timing} | summary.cost(model_costs[name])
    return cost


def _described(outcome: Outcome) -> dict[str, Any]:
    extent = outcome.extent
    if outcome.error:
        return {"path": str(extent.path), "error": outcome.error}
    described = {
        "path": str(extent.path),
        "sensor": str(extent.size),
        "seconds": extent.seconds,
        "streams": dict(outcome.streams),
        "warnings": outcome.warnings,
        "assumed": outcome.assumptions,
        "labelled": outcome.labelled,
    }
    for task in TASKS:
        described |= task.summary.described(outcome.findings.get(task.name))
    return described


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
        metrics = read_json(path)
        if metrics["format_version"] == FORMAT_VERSION and all("path" in own for own in metrics["recordings"]):
            return metrics
    except (InputError, LookupError, TypeError):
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
