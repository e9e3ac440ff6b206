import json

import numpy as np
import pytest

from evlayout_ros.detection import fields
from evlayout_ros.detection.decoder import decoded
from evlayout_ros.detection.proposals import propose
from evlayout_ros.detection.representations import KINDS, Representation
from evlayout_ros.evaluation.average_precision import LayoutScore
from evlayout_ros.simulation.camera import PinholeCamera, orientation
from evlayout_ros.simulation.renderer import render
from evlayout_ros.simulation.room import Light, Room, random_room
from evlayout_ros.simulation.scene import OPENING, Material, Place, Scene
from evlayout_ros.simulation.scenery import scenery_images
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.view import View, _unhidden_parts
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


def test_a_wall_cuts_the_lines_behind_it():
    plan = np.array([(-1, -1), (4, -1), (4, 1), (2, 1), (2, 4), (-1, 4)], float) - (3, 0)
    far_floor = np.array([[(-1, 4, 0), (-4, 4, 0)]], float)
    assert _unhidden_parts(far_floor, plan).tolist() == []
    far_side = np.array([[(-4, 6, 0), (-4, 0, 0)]], float)
    np.testing.assert_allclose(_unhidden_parts(far_side, plan), [[0, 1 / 3, 1]], atol=1e-5)


def test_labels_lie_on_the_rendered_edges():
    room = random_room(Rng("demo room", 11), Textures(), furnished=False)
    camera = PinholeCamera(np.array([1, 1, 1.4]), orientation(0.7, 0), Size(640, 480), 1.4)
    view = View.of(room, camera)
    truth, slope = view.labels(camera).wireframe, np.hypot(*np.gradient(view.picture))
    middles = truth.lines.mean(1).astype(int)
    assert len(middles) > 4 and np.median(
        [slope[y - 1 : y + 2, x - 1 : x + 2].max() for x, y in middles]
    ) > 20 * np.median(slope)


def test_a_recessed_window_shows_through_its_wall_and_a_box_casts_a_shadow():
    scene, wall = Scene(Rng(0), Textures(), 3), Place(2, -3, np.pi / 2)
    scene.panel(wall, (0, 6), (0, 3), 0, Material(0))
    scene.panel(wall, (3.2, 4), (1, 2), 0, Material(0, shape=OPENING))
    scene.panel(wall, (3, 4.5), (0.8, 2.2), -0.2, Material(2, glows=True))
    scene.panel(wall, (2, 2.4), (1.7, 1.9), 0.5, Material(0))
    light = Light(np.array([[0.5, -0.8, 2.4, 0]]), np.array([1.0, 0, 0, 0]), 0.5, 0, 0.004, 0, 0)
    room = Room(np.zeros((3, 2)), 3, scene.faces(), light, *scene.labels(), Textures())
    camera = PinholeCamera(np.array([0, 0, 1.5]), orientation(0, 0), Size(600, 300), np.pi / 2)
    glass, plaster, shadow = render(room, camera)[0][150, [210, 300, 420]]
    assert (glass, plaster, shadow) == pytest.approx((2, 0, -0.5), abs=0.03)


def test_scenery_that_is_held_out_is_not_trained_on():
    for use in ("wall", "picture", "figure"):
        trained, held_out = (
            {image.tobytes() for image in scenery_images(shared("scenery"), use, 32, held)} for held in (False, True)
        )
        assert len(trained) > 2 * len(held_out) > 20 and not trained & held_out


def test_the_shipped_model_on_rooms_that_it_has_not_seen(detector):
    rng, score = Rng("test"), LayoutScore()
    views = random_views(rng, Textures(held_out=True))
    for _ in range(60):
        window = random_window(next(views), rng)
        found = decoded(detector(window.events, Lens.assumed(window.size)), detector.graphs["classifier"])
        score.add(found.scaled(*np.array(window.size) / 48), window.truth, window.size)
    print(summary := score.summary())
    assert summary["sAP"] > 25 and summary["jAP"] > 15  # Only a broken model or decoder is this bad.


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
