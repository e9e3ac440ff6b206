"""Floor plans: polygons that run counter-clockwise."""

import cv2
import numpy as np

from evstream.simulation.rng import Rng

_PASSAGE = 1.0  # The narrowest.


def random_plan(rng: Rng, width: float, depth: float, entry: float) -> np.ndarray:
    """A rectangle whose corners may be notched or cut, and whose sides may carry a pillar, alcove or passage.

    `entry` is the chance that a passage leads in at one end, as beside a hotel room's bathroom.
    """
    corners = np.array([(0, 0), (width, 0), (width, depth), (0, depth)], float)
    intricacy, smallest = rng.one_of([0, 1, 2], [0.3, 0.45, 0.25]), min(width, depth)
    if smallest > 2.8 and rng.happens(entry):
        x, y = rng.between(0.8, 2.8), rng.between(_PASSAGE, 1.6 if rng.happens(0.7) else depth * 0.6)
        start = rng.between(0.3, depth - y - 0.3) * rng.happens(0.3)
        passage = [(x, start + y), (0, start + y), (0, start), *([(x, start), (x, 0)] if start else [])]
        plan = np.array([*corners[1:3] + (x / 2, 0), (x, depth), *passage])
        return plan if rng.happens(0.5) else plan[::-1] * (1, -1) + (0, depth)
    points = []
    for index, corner in enumerate(corners):
        back, onward = corners[index - 1] - corner, corners[(index + 1) % 4] - corner
        before, after = back * rng.log_between(0.06, 0.33), onward * rng.log_between(0.06, 0.33)
        shape = rng.one_of(["square", "notched", "cut"], [0.85, 0.13 * intricacy, 0.015 * intricacy])
        if shape == "notched":
            points += [corner + before, corner + before + after, corner + after]
        else:
            points += [corner + before, corner + after] if shape == "cut" else [corner]
        if rng.happens(0.075 * intricacy):
            start, end = corner + onward * rng.between(0.35, 0.45), corner + onward * rng.between(0.55, 0.65)
            is_recess = np.hypot(*(end - start)) > _PASSAGE and rng.happens(0.75)
            reach = -rng.log_between(0.4, 3.5) if is_recess else rng.between(0.15, min(0.5, smallest / 8 + 0.05))
            jut = back / np.hypot(*back) * reach
            points += [start, start + jut, end + jut, end]
    plan = np.array(points)
    if rng.happens(0.06):  # The walls at one end slant.
        plan[:, 0] *= 1 + rng.sign() * rng.between(0.3, 1) * min(depth / width, 1) * 0.4 * (plan[:, 1] / depth - 0.5)
    return plan


def overlap(plan: np.ndarray, others: list[np.ndarray]) -> bool:
    """To within 5 cm."""
    low = plan.min(0)
    own, rest = np.zeros((2, *(np.ptp(plan, axis=0)[::-1] * 20 + 2).astype(int)), np.uint8)
    for canvas, polygon in [(own, plan), *((rest, other) for other in others)]:
        cv2.fillPoly(canvas, [((polygon - low) * 20).round().astype(np.int32)], 1)
    return bool((own & rest).any())
