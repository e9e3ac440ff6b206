"""The entries of metrics.json: a value, with the count of samples behind it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Figure(NamedTuple):
    title: str
    unit: str
    higher_is_better: bool


def rate(count: int, total: int) -> dict[str, Any]:
    """In per cent, with its sample count."""
    return {"value": round(100 * count / total, 1) if total else None, "count": count, "of": total}


def spread(values: Sequence[float]) -> dict[str, Any]:
    """The value is the median."""
    if not len(values):
        return {"value": None, "of": 0}
    return {
        "value": round(float(np.median(values)), 2),
        "p99": round(float(np.quantile(values, 0.99)), 2),
        "of": len(values),
    }


def sample_count(entry: dict[str, Any]) -> str:
    if "hours" in entry:
        return f"{entry['count']} in {entry['hours'] * 60:.3g} min"
    if "line_seconds" in entry:
        return f"{entry['count']} in {entry['line_seconds']:g} s of lines in view"
    return f"{entry['count']} of {entry['of']}" if "count" in entry else f"from {entry['of']}"
