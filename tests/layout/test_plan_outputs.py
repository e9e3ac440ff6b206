"""Hand-built plans as messages, transforms, markers, rows and pictures."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from evlayout_ros.estimator import Estimate, LayoutEstimator
from evlayout_ros.floor_plan import Doorway, FloorPlan, PlanWall
from evlayout_ros.output.markers import COLOURS, marker_array
from evlayout_ros.output.narration import LayoutNarrator
from evlayout_ros.output.overlay import event_overlay
from evlayout_ros.output.plan_frame import ORIGIN, origin_transform
from evlayout_ros.output.plan_messages import PlanChanges, plan_from, plan_message
from evlayout_ros.output.results import LayoutOutput
from evlayout_ros.output.topics import MARKERS, PLAN
from evlayout_ros.wireframe import Tracked
from evstream.events import Events
from evstream.geometry.frames import OPTICAL_TO_LINK, pose_of
from evstream.geometry.lens import Lens
from evstream.geometry.transform_tree import TransformTree
from evstream.messages.common import nanoseconds
from evstream.messages.serialisation import deserialise
from evstream.messages.topics import TF
from evstream.recordings.bag_storage import BagStorage
from support import SMALL, VGA, as_message, evp, json_lines, random_events, saved

CORNERS = [(3.0, -1.0), (3.0, 2.0), (-1.0, 2.0), (-1.0, -1.0)]
WALLS = tuple(PlanWall(id, CORNERS[id - 1], CORNERS[id % 4], 0.125) for id in (1, 2, 3, 4))
ROOM = FloorPlan(WALLS, (Doorway(9, 1, (3.0, 1.0), 1.0, 2.0),), 2.5, True)
FACING_LEFT = pose_of([0, 0, 1.4, 0, 0, np.pi / 2]) @ OPTICAL_TO_LINK
NOTHING = Estimate(0, VGA, Tracked(), None, False)
SEEN = replace(NOTHING, plan=ROOM, pose=FACING_LEFT)
ESTIMATOR = SimpleNamespace(lens=Lens.assumed(VGA), window=Events.allocate())


def points(items):
    return np.array([(item.x, item.y, item.z) for item in items])


@pytest.mark.parametrize("frame", ["", "odom"])
def test_the_message_holds_the_whole_plan(frame):
    message = as_message(plan_message(replace(SEEN, plan_frame=frame), 5, "left/origin"), PLAN.type)
    assert plan_from(message) == ROOM and message.header.frame_id == (frame or "left/origin")
    assert points([message.doorways[0].normal]).tolist() == [[-1, 0, 0]]
    assert message.rooms[0].wall_ids.tolist() == [1, 2, 3, 4]


def test_a_plan_is_sent_when_it_changes_and_withdrawn_when_it_goes():
    changes, doubted = PlanChanges(), replace(SEEN, degraded=True)
    estimates = (NOTHING, SEEN, replace(SEEN, t=9, pose=np.eye(4)), doubted, NOTHING, NOTHING)
    sent = [changes.message(estimate, 0, ORIGIN) for estimate in estimates]
    assert [message and len(message.get("walls", ())) for message in sent] == [None, 4, None, 4, 0, None]
    assert "walls" not in PlanChanges(must_withdraw=True).message(NOTHING, 0, ORIGIN)


def test_the_origin_hangs_below_the_camera():
    for estimate, pose in ((SEEN, FACING_LEFT), (NOTHING, OPTICAL_TO_LINK)):
        tree, message = TransformTree(), as_message(origin_transform(estimate, 0, "eye", ORIGIN), TF.type)
        tree.add(message)
        assert [own.child_frame_id for own in message.transforms] == [ORIGIN]
        assert tree.pose("eye", ORIGIN) == pytest.approx(pose, abs=1e-6)
    assert origin_transform(replace(SEEN, pose=None), 0, "eye", ORIGIN) is None


def test_the_markers_walls_are_open_at_doorways():
    markers = {own.ns: own for own in as_message(marker_array(SEEN, ESTIMATOR.lens, 0, "eye"), MARKERS.type).markers}
    a, b, c = points(markers["plan_wall"].points).reshape(-1, 3, 3).swapaxes(0, 1)
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(14 * 2.5 - 2)
    assert np.linalg.norm(np.diff(points(markers["plan_outline"].points), axis=0)[::2], axis=1).sum() == 13
    assert np.unique(points(markers["plan_doorway"].points)[:, 1]).tolist() == [0.5, 1.5]
    assert (markers["plan_wall"].header.frame_id, markers["camera"].header.frame_id) == (ORIGIN, "eye")


def test_the_inset_shows_the_door_ahead_and_the_camera_facing_left():
    picture = event_overlay(SEEN, ESTIMATOR)
    rows, columns = np.nonzero((picture != event_overlay(NOTHING, ESTIMATOR)).any(2))
    inset = picture[rows.min() :, columns.min() :]
    assert inset.size < picture.size / 6
    door = np.argwhere((inset == COLOURS["door"][::-1]).all(2)).mean(0) / len(inset)
    assert door == pytest.approx((0.5 - 2 / 5.2, 0.5 - 0.5 / 5.2), abs=0.02)
    view = np.argwhere((inset[:-20] > 200).all(2)) / len(inset)
    assert view[:, 1].min() < 0.5 and view[:, 1].max() == pytest.approx(0.5 + 0.5 / 5.2, abs=0.03)


def test_a_run_ends_with_the_last_plan_that_there_was(monkeypatch, tmp_path, capsys):
    """The estimator is scripted: its plan changes with every window, and is gone after 0.9 s."""

    def estimate_at(self, t):
        plan = replace(ROOM, ceiling_height=2 + t / 1e6) if t < 900_000 else None
        return replace(SEEN, t=t, size=SMALL, plan=plan)

    monkeypatch.setattr(LayoutEstimator, "estimate_at", estimate_at)
    clip = saved(tmp_path / "clip.npz", random_events(5000, SMALL, duration=950_000))
    said = evp(capsys, "run", clip, "--only=layout", "--jsonl", tmp_path / "rows", "--bag", tmp_path / "bag").out
    assert "a room of 12.0 square metres, 2.9 m high, with 4 walls and 1 doorway" in said
    *layouts, row = json_lines((tmp_path / "rows").read_text())
    assert {own["type"] for own in layouts} == {"layout"} and (row["type"], row["t"]) == (
        "floor_plan",
        layouts[-1]["t"],
    )
    assert sorted(map(tuple, row["outline"])) == sorted(CORNERS) and 2.86 < row["ceiling_height"] <= 2.9
    assert row["doorways"] == [{"id": 9, "wall": 1, "centre": [3, 1], "width": 1, "height": 2}]
    bag = BagStorage(tmp_path / "bag", print)
    *plans, last = (deserialise(PLAN.type, data) for _, data in bag.messages(["/layout/plan"]))
    assert len(plans) >= 4 and np.diff([nanoseconds(own.header.stamp) for own in plans]).min() >= 2e8
    assert not last.walls and "/tf" in bag.types


def test_part_of_a_room(capsys):
    narrator, output = LayoutNarrator(), LayoutOutput(ESTIMATOR)
    estimate = replace(SEEN, plan=FloorPlan(WALLS[:1], (), np.float32(2.5), False))
    narrator.message(PLAN, as_message(plan_message(estimate, 0, ORIGIN), PLAN.type), 0)
    narrator.finish()
    assert "part of a room, 2.5 m high, with 1 wall and 0 doorways" in capsys.readouterr().out
    assert [row.type for row in (*output.rows(NOTHING), *output.last_rows())] == ["layout"]
    row = [*output.rows(estimate), *output.last_rows()][-1]
    assert json.loads(json.dumps(row.fields))["outline"] == [[3, -1], [3, 2]] and not row.fields["closed"]
