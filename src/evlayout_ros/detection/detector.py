"""Finds the lines and junctions in one window of events."""

import math
from pathlib import Path

import numpy as np
from numba import njit

from evlayout_ros.detection.proposals import Proposals, propose
from evlayout_ros.detection.representations import PATCH, RELEASED, Representation
from evlayout_ros.network.shape import Shape
from evlayout_ros.wireframe import ENDPOINT, INTERSECTION, Wireframe
from evstream.events import Events, Size
from evstream.geometry.lens import Lens
from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import load_graphs, loaded
from evstream.resources import user_path
from evstream.settings import from_mapping

TASK = "layout"
SHIPPED_MODEL = Path(__file__).parents[1] / "layout.evmodel"
_LEAST_SCORE = 0.02
_SAME_LINE_CELLS = 0.7
_SAME_ENDS_CELLS = 6.0  # Squared and summed.
_FORKED_ENDS_CELLS = 16.0  # The same, for two of one kind that start together.


class Detector:
    def __init__(self, model: ModelFile, device: str = "cpu") -> None:
        self.representation = from_mapping(Representation, model.preprocessing, "preprocessing")
        self.cost = model.metrics.get("cost", {})

        def build() -> object:
            from evlayout_ros.network.layout_network import LayoutNetwork

            return LayoutNetwork(from_mapping(Shape, model.network, "network"), self.representation)

        graphs = load_graphs(model, device, build)
        self._fields, self._classifier = graphs["fields"], graphs["classifier"]
        # This loads the kernels, and shows that the model's parts fit together.
        t = np.arange(1000)
        self(Events.of(t, t % 64, t // 16, t % 2), Size(64, 64))
        _unrivalled(np.empty((0, 2, 2)), np.empty(0, int))  # That window may have no proposals.

    def __call__(self, events: Events, size: Size, lens: Lens | None = None) -> Wireframe:
        """Every candidate with its score, at the window's end. Pixels are the sensor's, or those of `lens.straight`."""
        side, (picture, timing) = self.representation.side // PATCH, self.representation(events, size)
        if lens:
            picture = lens.straightened(picture)
            timing = timing if self.representation.kind == RELEASED else lens.straightened(timing)
        return self.in_cells(picture, timing).scaled(size.width / side, size.height / side)

    def maps(self, picture: np.ndarray, timing: np.ndarray) -> np.ndarray:
        return self._fields(picture[None], timing[None])[0]

    def in_cells(self, picture: np.ndarray, timing: np.ndarray) -> Wireframe:
        maps = self.maps(picture, timing)
        proposals = propose(maps[0])
        if not len(proposals.lines):
            return Wireframe()
        (classes,) = self._classifier(maps, proposals.lines[None].astype(np.float32))
        return _assembled(proposals, classes[0, :, 1:].astype(float))


def load_detector(path: str = "", device: str = "cpu") -> Detector:
    """The shipped model, where no path is given."""
    return loaded(user_path(path) if path else SHIPPED_MODEL, TASK, device, Detector)


def _assembled(proposals: Proposals, classes: np.ndarray) -> Wireframe:
    kept = _strongest_of_overlapping(proposals.lines, classes)
    lines, scores, ends = proposals.lines[kept], classes[kept].max(1), proposals.end_junctions[kept].ravel()

    # An end at no proposed junction becomes a junction of its own.
    loose = ends < 0
    ends[loose] = len(proposals.junctions) + np.arange(loose.sum())
    heat = np.zeros((loose.sum(), 2))
    heat[:, ENDPOINT] = 0.1
    junctions = np.vstack([proposals.junctions, np.hstack([lines.reshape(-1, 2)[loose], heat])])
    used, ends = np.unique(ends, return_inverse=True)
    junctions, end_scores = junctions[used], scores.repeat(2)

    positions = _where_lines_meet(lines, ends, end_scores, junctions[:, :2])
    support = np.zeros(len(used))
    np.maximum.at(support, ends, end_scores)
    heat = junctions[:, 2:]
    return Wireframe(
        positions[ends].reshape(-1, 2, 2),
        classes[kept].argmax(1),
        scores,
        positions,
        np.where(heat[:, INTERSECTION] > heat[:, ENDPOINT], INTERSECTION, ENDPOINT),
        np.sqrt(support * heat.max(1)),
    )


def _strongest_of_overlapping(lines: np.ndarray, classes: np.ndarray) -> np.ndarray:
    scores = classes.max(1)
    order = np.argsort(-scores, kind="stable")[: (scores > _LEAST_SCORE).sum()]
    return order[_unrivalled(np.ascontiguousarray(lines[order]), classes.argmax(1)[order])]


@njit(cache=True, error_model="numpy")
def _unrivalled(lines: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Which lines neither lie along, nor have the ends of, an earlier one that is kept."""
    alive = np.ones(len(lines), np.bool_)
    for index, ((x0, y0), (x1, y1)) in enumerate(lines):
        length = math.hypot(x1 - x0, y1 - y0)
        cos, sin = (x1 - x0) / length, (y1 - y0) / length
        for other in range(index + 1, len(lines) if alive[index] else 0):
            (ax, ay), (bx, by) = lines[other]
            (first, aside), (last, beside) = (
                ((ax - x0) * cos + (ay - y0) * sin, (ay - y0) * cos - (ax - x0) * sin),
                ((bx - x0) * cos + (by - y0) * sin, (by - y0) * cos - (bx - x0) * sin),
            )
            first, last = min(first, last), max(first, last)
            shares_half = min(last, length) - max(first, 0) > 0.5 * min(length, math.hypot(bx - ax, by - ay))
            lies_along = shares_half and max(abs(aside), abs(beside)) < _SAME_LINE_CELLS
            gaps = first**2 + (last - length) ** 2 + aside**2 + beside**2
            forks = kinds[index] == kinds[other] and min(abs(aside), abs(beside)) < _SAME_LINE_CELLS
            if lies_along or gaps < (_FORKED_ENDS_CELLS if forks else _SAME_ENDS_CELLS):
                alive[other] = False
    return alive


def _where_lines_meet(lines: np.ndarray, ends: np.ndarray, scores: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Least squares between a junction's peak and its lines, which are the more precise."""
    steps = (lines[:, 1] - lines[:, 0]).repeat(2, 0)
    normals = steps[:, ::-1] * (1, -1) / np.linalg.norm(steps, axis=1, keepdims=True)
    pulls = scores[:, None, None] * (4 * normals[:, :, None] * normals[:, None] + 0.5 * np.eye(2))
    stiffness = np.tile(0.05 * np.eye(2), (len(peaks), 1, 1))
    forces = 0.05 * peaks[:, :, None]
    np.add.at(stiffness, ends, pulls)
    np.add.at(forces, ends, pulls @ lines.reshape(-1, 2, 1))
    return np.linalg.solve(stiffness, forces)[:, :, 0]
