"""The room model on exact maps, so that no network's errors hide its own."""

import math
from itertools import pairwise
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from evlayout_ros.detection import fields
from evlayout_ros.detection.view import seen_focal, seen_up, view_numbers
from evlayout_ros.mapping.evidence import plain_evidence
from evlayout_ros.mapping.room_model import RoomModel
from evlayout_ros.simulation.camera import orientation
from evlayout_ros.simulation.turns import Turn
from evlayout_ros.simulation.view import lines_seen_from
from evlayout_ros.training.targets import dense_targets
from evlayout_ros.wireframe import CEILING, DOOR, FLOOR, INTERSECTION, WALL, WINDOW, end_distances
from evstream.events import Size
from evstream.geometry.lens import Lens, pinhole

HEIGHT, SIDE = 1.5, 48
LENS = Lens(pinhole(Size(SIDE, SIDE), SIDE / 2))
NO_ROOM_NETWORK = SimpleNamespace(evidence=lambda means, height: plain_evidence(means))
BOX = [(3, -2), (3, 2.5), (-2.2, 2.5), (-2.2, -2)]
PLANS = {
    "box": BOX,
    "notch": [(3, -2), (3, 2.5), (-1.2, 2.5), (-1.2, 1.3), (-3.4, 1.3), (-3.4, -2)],
    "slanted wall": [(3, -2), (1.6, 2.5), (-2.2, 2.5), (-2.2, -2)],
    "corridor": [(7, -1.3), (7, 1.2), (-5, 1.2), (-5, -1.3)],
}


def room_of(plan, heading=0.0, height=HEIGHT):
    """Its first wall has a door, and its last a window."""
    corners = (np.array(plan, float) @ (1, 1j)) * np.exp(1j * heading)
    lines, kinds = [], []

    def add(kind, *path):
        points = [(place.real, place.imag, z - height) for place, z in path]
        lines.extend(pairwise(points))
        kinds.extend([kind] * (len(path) - 1))

    for a, b in zip(corners, np.roll(corners, -1), strict=True):
        add(WALL, (a, 0), (a, 2.7))
        add(FLOOR, (a, 0), (b, 0))
        add(CEILING, (a, 2.7), (b, 2.7))
    a, b = (corners[0] + (corners[1] - corners[0]) / abs(corners[1] - corners[0]) * along for along in (1, 1.9))
    add(DOOR, (a, 0), (a, 2), (b, 2), (b, 0))
    a, b = (corners[0] + (corners[-1] - corners[0]) * share for share in (0.4, 0.65))
    add(WINDOW, (a, 0.9), (a, 2.2), (b, 2.2), (b, 0.9), (a, 0.9))
    whole = SimpleNamespace(lines=np.array(lines), line_kinds=np.array(kinds), plan=np.c_[corners.real, corners.imag])
    lines, kinds, cut_ends, _ = lines_seen_from(whole, np.zeros(3))
    return SimpleNamespace(lines=lines, line_kinds=kinds, cut_ends=cut_ends, plan=whole.plan)


def truth_of(room, rotation):
    return Turn(room, rotation[None], np.ones(2), np.ones((1, 3))).truths(SIDE)[0]


def look(model, room, yaws, height=HEIGHT, moved=0.0, position=None):
    for index, yaw in enumerate(yaws):
        rotation = orientation(yaw, 0.2 * (-1) ** index)
        model.add(
            dense_targets(truth_of(room, rotation), SIDE)[fields.GATHERED[0]], rotation.T, LENS, 1, moved, position
        )
    model.fit(0, NO_ROOM_NETWORK, height)
    return model.room


def overlap(*outlines):
    a, b = (cv2.fillPoly(np.zeros((800, 800), np.uint8), [np.int32(own * 50 + 400)], 1) for own in outlines)
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize(("heading", "height"), [(0, 1.5), (0.6, 0.5), (2.0, 1.8)])
@pytest.mark.parametrize("name", PLANS)
def test_one_turn_gives_the_plan(name, heading, height):
    room = room_of(PLANS[name], heading, height)
    plan = look(RoomModel(), room, np.arange(0, math.tau, 0.3), height).plan(height, np.eye(4), 0.4)
    assert plan.is_closed and len(plan.walls) == len(plan.outline) == len(room.plan)
    assert overlap(plan.outline, room.plan) > 0.92 and plan.ceiling_height == pytest.approx(2.7, abs=0.1)


def test_a_doorway_has_a_centre_and_a_width():
    plan = look(RoomModel(), room_of(BOX), np.arange(-1, 1, 0.2)).plan(HEIGHT, np.eye(4), 0.4)
    (door,) = plan.doorways
    assert (*door.centre, door.width, door.height) == pytest.approx((3, -0.55, 0.9, 2), abs=0.08)
    assert next(wall for wall in plan.walls if wall.id == door.wall_id).start == pytest.approx((3, -2), abs=0.08)


def test_what_has_not_been_seen_is_left_out():
    plan = look(RoomModel(), room_of(BOX), [0.7]).plan(HEIGHT, np.eye(4), 0.4)
    assert not plan.is_closed and len(plan.walls) == 2
    assert np.abs(np.arctan2(*plan.outline.T[::-1]) - 0.7).max() < 1


@pytest.mark.parametrize("yaw", [-1.2, 0.5, 2.6])
def test_lines_lie_on_the_true_ones_and_meet_at_corners(yaw):
    room, rotation = room_of(BOX), orientation(yaw, 0.1, 0.1)
    tracked, placement = look(RoomModel(), room, np.arange(0, math.tau, 0.3)).seen(rotation.T, LENS, 0.3, set(), HEIGHT)
    found, truth = tracked.wireframe, truth_of(room, rotation)
    distances = end_distances(truth.lines, found.lines)
    assert len(found.lines) == len(truth.lines) and distances.min(1).max() < 4
    assert (found.line_kinds[distances.argmin(1)] == truth.line_kinds).all()
    meeting = np.bincount(found.end_junctions().ravel())[found.junction_kinds == INTERSECTION]
    assert meeting.max() == 3 and len(set(tracked.junction_ids)) == len(found.junctions)
    in_room = placement.lines @ rotation
    assert in_room[found.line_kinds == FLOOR][..., 2] == pytest.approx(-HEIGHT)
    feet = placement.lines[placement.wall_lines, 0]
    assert (placement.normals * feet).sum(1) == pytest.approx(-placement.distances, abs=0.02)


def test_walls_keep_their_ids_while_the_plan_grows():
    model, room, named = RoomModel(), room_of(BOX), set()
    for yaw in np.arange(0.7, 7.7, 0.5):
        walls = look(model, room, [yaw, yaw + 0.2]).walls
        named |= {(round(wall.normal / (math.pi / 2)) % 4, wall.id) for wall in walls if wall.end - wall.start > 0.5}
    assert len(named) == len(dict(named)) == 4


def test_a_camera_that_travels_lets_go_of_what_it_saw_before():
    model = RoomModel()
    look(model, room_of(BOX), np.arange(0, math.tau, 0.3))
    plan = look(model, room_of(np.array(BOX) - (0.8, 0)), [0] * 16, moved=1).plan(HEIGHT, np.eye(4), 0.4)
    assert not plan.is_closed and plan.outline[:, 0].max() == pytest.approx(2.2, abs=0.1)


def test_a_known_position_keeps_the_room_through_a_turn_on_the_spot_and_not_through_a_drive():
    model = RoomModel()
    for yaw in np.arange(0, math.tau, 0.3):
        room = look(model, room_of(BOX), [yaw], position=0.15 * np.array([math.cos(yaw), math.sin(yaw), 0]))
    assert room.plan(HEIGHT, np.eye(4), 0.4).is_closed
    for ahead in np.arange(0.2, 0.72, 0.03):
        room = look(model, room_of(np.array(BOX) - (ahead, 0)), [0], position=np.array([ahead, 0, 0]))
    plan = room.plan(HEIGHT, np.eye(4), 0.4)
    assert plan.outline[:, 0].min() > 0 and plan.outline[:, 0].max() == pytest.approx(2.3, abs=0.1)


@pytest.mark.parametrize("has_view", [False, True])
def test_one_window_shows_which_way_is_up(has_view):
    rotation = orientation(0, 0.2, -0.12)
    maps = dense_targets(truth_of(room_of(BOX), rotation), SIDE)[: fields.CHANNELS]
    numbers = view_numbers(rotation[:, 2], np.ones(2))
    maps = np.concatenate([maps, np.broadcast_to(numbers[:, None, None], (3, SIDE, SIDE))])
    assert seen_up(maps, LENS, has_view) == pytest.approx(rotation[:, 2], abs=0.02)
    assert seen_focal(maps, LENS.size) == pytest.approx(SIDE / 2)
