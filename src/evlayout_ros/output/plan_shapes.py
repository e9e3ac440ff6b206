"""A floor plan's parts, as messages and pictures need them."""

from collections.abc import Iterator

import numpy as np

from evlayout_ros.floor_plan import Doorway, FloorPlan


def doorways_along(plan: FloorPlan) -> Iterator[tuple[Doorway, np.ndarray]]:
    """Each with the unit vector along its wall."""
    steps = {wall.id: np.subtract(wall.end, wall.start) for wall in plan.walls}
    for doorway in plan.doorways:
        if (step := steps.get(doorway.wall_id)) is not None:
            yield doorway, step / (np.linalg.norm(step) or 1)


def doorway_ends(plan: FloorPlan) -> Iterator[tuple[Doorway, np.ndarray]]:
    """Each with its two sides, in its wall's direction."""
    for doorway, along in doorways_along(plan):
        yield doorway, doorway.centre + np.outer((-0.5, 0.5), along) * doorway.width


def wall_panels(plan: FloorPlan) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """The walls with their doorways cut out: each piece's start, end and lower edge. All reach the ceiling."""
    doorways = list(doorway_ends(plan))
    for wall, (start, end) in zip(plan.walls, plan.wall_ends, strict=True):
        step, reached = end - start, 0.0
        cuts = [
            (*((sides - start) @ step / (step @ step or 1)).clip(0, 1), min(doorway.height, plan.ceiling_height))
            for doorway, sides in doorways
            if doorway.wall_id == wall.id
        ]
        for first, last, height in [*sorted(cuts), (1, 1, 0)]:
            for share, bottom in ((first, 0.0), (last, height)):
                if share > reached:
                    yield start + reached * step, start + share * step, bottom
                    reached = share
