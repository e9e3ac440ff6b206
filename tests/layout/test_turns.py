"""What the room network trains on, against what it gets in a node."""

import math

import numpy as np
import pytest

from evlayout_ros.detection.representations import Representation
from evlayout_ros.mapping.cylinder import BEARINGS, RAYS, ROWS, STEP, Cylinder
from evlayout_ros.simulation.camera import orientation
from evlayout_ros.training.targets import room_targets
from evlayout_ros.wireframe import CEILING, FLOOR, WALL
from evstream.events import Events, Size
from evstream.simulation.rng import Rng


def test_training_averages_maps_as_a_node_does(torch):
    from evlayout_ros.training.turns import on_cylinder

    maps, cylinder = np.random.default_rng(0).random((3, 2, 12, 12), np.float32), Cylinder(2)
    projections = np.float32([np.diag([1.2, 1.6, 1]) @ orientation(yaw, 0.2 * yaw, 0.1) for yaw in (-0.4, 0.3, 3)])
    news = [cylinder.add(own, projection, 1) for own, projection in zip(maps, projections, strict=True)]
    trained = on_cylinder(*(torch.from_numpy(own) for own in (maps[None], projections[None], RAYS)))
    np.testing.assert_allclose(trained[0], cylinder.means, atol=3e-3)
    assert news[0] == pytest.approx(1) == news[2] and 0.3 < news[1] < 0.9


def test_a_wall_ahead_gives_its_rows_and_corners():
    (a, b), (top_a, top_b) = ([(2, y, z) for y in (-2, 2)] for z in (-1.5, 1))
    rows, corners, _ = room_targets(np.array([(a, b), (top_a, top_b), (a, top_a)]), np.array([FLOOR, CEILING, WALL]))
    is_wall = np.abs(BEARINGS) < math.pi / 4
    elevations = np.arctan(np.outer((1, -1.5), np.cos(BEARINGS[is_wall])) / 2)
    np.testing.assert_allclose(rows[:, is_wall], ROWS / 2 - 0.5 - elevations / STEP, atol=1e-3)
    assert np.isnan(rows[:, ~is_wall]).all() and abs(BEARINGS[corners.argmax()] + math.pi / 4) < STEP


def test_a_simulated_window_has_its_edge_where_the_panorama_does_and_the_scale_of_real_events(torch):
    from evlayout_ros.training.pixels import simulated_windows

    torch.manual_seed(0)
    panorama, representation, count = torch.zeros(1, 280, 640), Representation(side=32), 16
    panorama[..., 320 + 47 :] = 1  # An upright edge, half way to the right border of a view of 90 degrees.
    to_room, pan = (torch.tensor(own).float().expand(1, count, 3, 3) for own in (orientation(0, 0).T, np.eye(3, k=2)))
    pictures, timings = simulated_windows(representation, panorama, to_room, pan, torch.zeros(1, count))
    assert pictures.mean((0, 2))[[2, 5]].sum(0).argmax() in (23, 24)
    real, real_timings = representation(Events.of(np.arange(999), *Rng(0).arrays.integers(0, 2, (3, 999))), Size(2, 2))
    assert pictures.expm1().mean((1, 2, 3)).tolist() == pytest.approx([np.expm1(real).mean()] * count, rel=1e-3)
    assert timings.mean() == pytest.approx(real_timings.mean(), rel=1e-3)


def test_a_window_that_is_turned_to_its_end_is_sharp():
    t = np.arange(4000)
    events, shift = Events.of(t, 10 + t // 200, t % 64, t % 2), np.eye(3) + 20 * np.eye(3, k=2)
    columns = [
        Representation(side=64)(events, Size(64, 64), np.stack([first, np.eye(3)]))[0].any((0, 1)).nonzero()[0]
        for first in (np.eye(3), shift)
    ]
    assert len(columns[0]) == 20 and set(columns[1]) <= {28, 29, 30, 31}
