"""HAWP's decoder, as Ev-Layout uses it: every cell proposes whole lines, whose ends snap to junctions.

Positions are in cells.
"""

import numpy as np

from evlayout_ros.detection import fields
from evlayout_ros.detection.proposals import Proposals, junction_peaks
from evlayout_ros.wireframe import Wireframe
from evstream.inference.runtime import Graph

REACH = 5.0  # A line attracts the cells within this distance.
_MOST_JUNCTIONS, _LEAST_JUNCTION, _LEAST_LINE = 80, 0.008, 0.05


def cell_centres(side: int) -> np.ndarray:
    """As x + iy."""
    steps = np.arange(side) + 0.5
    return steps + 1j * steps[:, None]


def cell_lines(maps: np.ndarray) -> np.ndarray:
    """As (3, side, side, 2 ends, 2): at each cell's distance, and at that less and plus its residual."""
    distance, heading, *angles = maps[fields.ATTRACTION].astype(float)
    distances = REACH * (distance + np.multiply.outer((0, -1, 1), maps[fields.RESIDUAL])).clip(0, 1)
    to_feet = distances * np.exp(2j * np.pi * (heading - 0.5))
    slopes = np.tan(np.stack(angles, -1) * (np.pi / 2)) * (1, -1)
    ends = cell_centres(len(distance))[..., None] + to_feet[..., None] * (1 + 1j * slopes)
    return np.stack([ends.real, ends.imag], -1).clip(0, len(distance))


def propose(maps: np.ndarray, most_junctions: int = _MOST_JUNCTIONS) -> Proposals:
    """Each pair of junctions that some cell joins, with the upper one first."""
    junctions = junction_peaks(maps[fields.JUNCTION], maps[fields.OFFSET], _LEAST_JUNCTION, most_junctions)
    junctions = junctions[np.argsort(junctions[:, 1], kind="stable")]
    places, is_joined = junctions[:, :2], np.zeros((len(junctions),) * 2, bool)
    if len(junctions):
        nearest = ((places**2).sum(1) - 2 * cell_lines(maps).reshape(-1, 2) @ places.T).argmin(1)
        is_joined[nearest[::2], nearest[1::2]] = True
    pairs = np.argwhere(np.triu(is_joined | is_joined.T, 1))
    return Proposals(junctions, places[pairs], pairs)


def decoded(maps: np.ndarray, classifier: Graph) -> Wireframe:
    """The proposals that may be lines, and the junctions that they use."""
    proposals = propose(maps)
    if not len(proposals.lines):
        return Wireframe()
    classes = classifier(maps[None], proposals.lines[None].astype(np.float32))[0][0, :, 1:].astype(float)
    kept = classes.sum(1) > _LEAST_LINE
    places, heat = np.hsplit(proposals.junctions[np.unique(proposals.end_junctions[kept])], 2)
    classes = classes[kept]
    return Wireframe(proposals.lines[kept], classes.argmax(1), classes.max(1), places, heat.argmax(1), heat.max(1))
