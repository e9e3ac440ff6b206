import json

import numpy as np
import pytest

from evlayout_ros.detection import fields
from evlayout_ros.detection.decoder import decoded
from evlayout_ros.detection.proposals import propose
from evlayout_ros.detection.representations import KINDS, Representation
from evlayout_ros.evaluation.average_precision import LayoutScore
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.windows import random_views, random_window
from evlayout_ros.training.targets import dense_targets
from evlayout_ros.wireframe import Wireframe, end_distances
from evstream.events import Events, Size
from evstream.geometry.lens import Lens
from evstream.simulation.rng import Rng
from support import evp, json_lines, random_events, shared


@pytest.mark.parametrize("size", [Size(1280, 720), Size(128, 128)], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_every_representation_fits_every_sensor(kind, size):
    representation = Representation(kind, 256, 5)
    for count in (0, 1, 5000):
        picture, timing = representation(random_events(count, size), size)
        assert (
            picture.shape == (representation.channels, 256, 256)
            and np.isfinite(picture).all()
            and np.isfinite(timing).all()
        )
    assert picture.any()


def test_the_voxel_grid_shares_events_between_bins_and_signs_them():
    events = Events.of([0, 250, 999], [0, 5, 9], [0, 5, 9], [1, 0, 1])
    picture, rates = Representation("voxel_grid", 16, 3)(events, Size(16, 16))
    assert picture[0, 0, 0] > 0 == picture[1, 0, 0] and picture[0, 5, 5] == picture[1, 5, 5] < 0
    assert np.argwhere(rates).tolist() == [[0, 0, 0], [2, 1, 1], [7, 2, 2]]


def test_perfect_fields_decode_to_their_lines():
    lines = np.array([[(0, 10.3), (20.6, 14.2)], [(20.6, 14.2), (48, 6.7)], [(20.6, 14.2), (22.1, 48)]])
    truth = Wireframe(
        lines, np.array([2, 2, 0]), np.ones(3), np.unique(lines.reshape(-1, 2), axis=0), np.zeros(4, int), np.ones(4)
    )
    proposals = propose(dense_targets(truth, 48)[: fields.CHANNELS])
    assert end_distances(lines, proposals.lines).min(1).max() < 0.02


def test_the_shipped_model_on_rooms_that_it_has_not_seen(detector):
    rng, score = Rng("test"), LayoutScore()
    views = random_views(rng, Textures(held_out=True))
    for _ in range(60):
        window = random_window(next(views), rng)
        found = decoded(detector(window.events, Lens.assumed(window.size)), detector.graphs["classifier"])
        score.add(found.scaled(*np.array(window.size) / 48), window.truth, window.size)
    print(summary := score.summary())
    assert summary["sAP"] > 18 and summary["jAP"] > 14  # Only a broken model or decoder is this bad.


def test_the_real_windows(capsys):
    """Six lines are too few to choose weights by, so only finding none fails."""
    folder, found = shared("rooms"), 0
    for name, labelled in json.loads((folder / "lines.json").read_text()).items():
        (layout,) = json_lines(evp(capsys, "run", folder / name, "--jsonl", "-").out)
        for label in labelled:
            same_kind = np.array(
                [(line["from"], line["to"]) for line in layout["lines"] if line["kind"] == label["kind"]]
            ).reshape(-1, 2, 2)
            found += (
                end_distances(
                    same_kind * (64 / 1280, 64 / 720), np.array([(label["from"], label["to"])]) * (64 / 1280, 64 / 720)
                )
                <= 15
            ).any()
    print(f"{found} of 6 real lines found")
    assert found > 0
