"""Runs a layout model: on one window of events, and on what many windows have left on the level cylinder."""

from pathlib import Path

import numpy as np

from evlayout_ros.detection import fields
from evlayout_ros.detection.representations import RELEASED, UNTURNED, Representation
from evlayout_ros.mapping.cylinder import Cylinder
from evlayout_ros.mapping.evidence import Evidence, plain_evidence
from evlayout_ros.network.shape import Shape
from evstream.events import Events, Size
from evstream.geometry.lens import Lens
from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import load_graphs, loaded
from evstream.resources import user_path
from evstream.settings import from_mapping

TASK = "layout"
SHIPPED_MODEL = Path(__file__).parents[1] / "layout.evmodel"


class Detector:
    def __init__(self, model: ModelFile, device: str = "cpu") -> None:
        self.representation = from_mapping(Representation, model.preprocessing, "preprocessing")
        self.cost = model.metrics.get("cost", {})

        def build() -> object:
            from evlayout_ros.network.layout_network import LayoutNetwork

            return LayoutNetwork(from_mapping(Shape, model.network, "network"), self.representation)

        self.graphs = load_graphs(model, device, build)
        self.has_room_network = "room" in self.graphs
        # This loads the kernels, and shows that the model's parts fit together.
        t = np.arange(1000)
        maps = self(Events.of(t, t % 64, t // 16, t % 2), Lens.assumed(Size(64, 64)))
        self.evidence(Cylinder(len(self.gathered(maps))).means, 0)

    def __call__(self, events: Events, lens: Lens, turns: np.ndarray = UNTURNED) -> np.ndarray:
        """The channels of `fields` at the window's end, as `lens.straight` would see them.

        `turns` are rotations of the optical frame to the window's end, from even steps between its ends.
        """
        matrix = lens.matrix + np.outer((0.5, 0.5, 0), (0, 0, 1))
        picture, timing = self.representation(events, lens.size, matrix @ turns @ np.linalg.inv(matrix))
        timing = timing if self.representation.kind == RELEASED else lens.straightened(timing)
        return self.maps(lens.straightened(picture), timing)

    def maps(self, picture: np.ndarray, timing: np.ndarray) -> np.ndarray:
        return self.graphs["fields"](picture[None], timing[None])[0][0]

    def gathered(self, maps: np.ndarray) -> np.ndarray:
        """The channels that are averaged on the cylinder."""
        return np.concatenate([maps[part] for part in fields.GATHERED[: 1 + self.has_room_network]])

    def evidence(self, means: np.ndarray, camera_height: float) -> Evidence:
        if not self.has_room_network:
            return plain_evidence(means)
        borders, corners, outlines = self.graphs["room"](means[None], np.array([camera_height], np.float32))
        return Evidence(borders[0], corners[0], outlines[0], np.ascontiguousarray(means[..., -1]))


def load_detector(path: str = "", device: str = "cpu") -> Detector:
    """The shipped model, where no path is given."""
    return loaded(user_path(path) if path else SHIPPED_MODEL, TASK, device, Detector)
