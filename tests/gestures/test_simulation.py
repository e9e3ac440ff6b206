"""Captured movement, things, and the labels that training draws from a scene."""

import numpy as np
import pytest

from evstream.errors import InputError
from evstream.simulation.rng import Rng
from evt_ros.labels import LABELS, NONE
from evt_ros.network.shape import EACH_WRIST, IS_PERSON, LANDMARKS
from evt_ros.simulation.bvh import read_bvh
from evt_ros.simulation.captures import Motions, fitted, scaled_capture
from evt_ros.simulation.scenes import any_clip, random_scenes, recorded_scene, side_by_side
from evt_ros.simulation.things import HELD_OUT_THINGS, TRAINED_THINGS, thing_clip
from evt_ros.tokens.region_cropper import CropSettings
from evt_ros.training.examples import tracks_of
from support import clip_of


def bvh(names=("LeftHand", "RightHand", "LeftFoot", "RightFoot"), heading=0, frames=40):
    """Someone with outstretched arms, who lifts the left forearm upright in the second frame. It is in centimetres."""

    def chain(offsets, name):
        first, *rest = offsets
        if not rest:
            return f"End Site\n{{\nOFFSET {first}\n}}\n"
        own = name if len(rest) == 1 else f"bone{len(rest)}"
        return f"JOINT {own}\n{{\nOFFSET {first}\nCHANNELS 3 Zrotation Xrotation Yrotation\n{chain(rest, name)}}}\n"

    arms = [[f"{side * 18} 50 0", f"{side * 30} 0 0", f"{side * 25} 0 0", f"{side * 8} 0 0"] for side in (1, -1)]
    legs = [[f"{side * 9} 0 0", "0 -43 0", "0 -43 0", "0 0 9"] for side in (1, -1)]
    limbs = "".join(map(chain, [*arms, *legs, ["0 60 0", "0 15 0"]], [*names, "Head"]))
    rows = np.zeros((frames, 6 + 13 * 3))
    rows[:, 1], rows[:, 5], rows[1:, 9] = 90, heading, 90
    root = "ROOT Hips\n{\nOFFSET 0 0 0\nCHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation\n"
    values = "\n".join(" ".join(map(str, row)) for row in rows)
    return f"HIERARCHY\n{root}{limbs}}}\nMOTION\nFrames: {frames}\nFrame Time: 0.1\n{values}\n"


@pytest.mark.parametrize(
    "names",
    [
        ("LeftHand", "RightHand", "LeftFoot", "RightFoot"),
        ("lHand", "rHand", "lFoot", "rFoot"),
        ("Bip01 L_Hand", "Bip01 R_Hand", "Bip01 L_Foot", "Bip01 R_Foot"),
        ("wrist.L", "wrist.R", "ankle.L", "ankle.R"),
    ],
)
def test_a_bvh_file_gives_the_joints_places_whatever_they_are_called(names, tmp_path):
    (path := tmp_path / "a.bvh").write_text(bvh(names).replace("\n", "\r\n"))
    capture = read_bvh(path)
    np.testing.assert_allclose(capture.arms[0, :, 2], [(73, 140, 0), (-73, 140, 0)], atol=1e-9)
    np.testing.assert_allclose(capture.arms[1, 0, 1:], [(48, 140, 0), (48, 165, 0), (48, 173, 0)], atol=1e-9)
    np.testing.assert_allclose([*capture.legs[0, 1, 2], *capture.head[0]], [-9, 4, 0, 0, 165, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no MOTION"),
        (bvh(("a", "b", "c", "d")), "hand and foot"),
        (bvh().replace("CHANNELS 6 Xposition", "CHANNELS 5"), "each channel"),
        (bvh(frames=1), "two frames"),
        (bvh()[:-30], "damaged"),
    ],
    ids=range(5),
)
def test_a_bad_bvh_file_is_named_with_its_fault(text, words, tmp_path):
    (path := tmp_path / "a.bvh").write_text(text)
    with pytest.raises(InputError, match=rf"a\.bvh.*{words}"):
        read_bvh(path)


@pytest.mark.parametrize("heading", [0, 70, 180])
def test_a_take_is_turned_to_face_the_camera_and_keeps_its_sides(heading, tmp_path):
    (path := tmp_path / "a.bvh").write_text(bvh(heading=heading))
    trunk, (left, right) = fitted(scaled_capture(path), np.array([1.0, 2.0]), Rng(0))
    np.testing.assert_allclose(trunk.axes[0], np.eye(3), atol=1e-4)
    np.testing.assert_allclose([left.wrist[0], right.wrist[0]], [(0.47, 0.22, 0), (0.73, -0.04, 0)], atol=1e-3)


def test_whole_subjects_are_held_out_and_gestures_are_left_out(tmp_path):
    for name in [*(f"{subject}_{take}" for subject in range(20) for take in "ab"), "0_waving", "0_c", "0_d"]:
        (tmp_path / f"{name}.bvh").write_text(bvh())
    (tmp_path / "motions.tsv").write_text("File\tShows\tLabel\n0_c.bvh\tx\tair_drums@1-2\n0_d.bvh\tClaps\tnone\n")
    trained, held_out = ([path.stem for path in Motions(tmp_path, own).takes] for own in (False, True))
    assert len(trained) + len(held_out) == 40 and len(trained) > len(held_out) > 0
    assert not {name[:-2] for name in trained} & {name[:-2] for name in held_out}
    rng, motions = Rng("captured scenes"), Motions(tmp_path)
    scenes = random_scenes((any_clip(0.8, rng, motions) for _ in range(15)), rng)
    assert sum(len(scene.events) > 0 for scene in scenes) == 15


@pytest.mark.parametrize("kind", [*TRAINED_THINGS, *HELD_OUT_THINGS])
def test_each_kind_of_thing_moves(kind):
    clips = [thing_clip(1, Rng(seed), kind=kind) for seed in range(3)]
    assert max(len(clip.events) for clip in clips) > 1000 and not any(clip.gestures() for clip in clips)


def test_only_the_region_that_gestures_gets_the_label():
    rng = Rng(1)
    scene = recorded_scene(side_by_side([clip_of("left_hand_wave"), thing_clip(2.5, rng, kind="spin")], rng), rng)
    tracks = [track for track in tracks_of(scene, CropSettings()) if len(track) > 15]
    assert {(LABELS[own.labels[15]], own.poses[15, IS_PERSON]) for own in tracks} >= {("left_hand_wave", 1), (NONE, 0)}
    wave = next(track for track in tracks if track.labels[15] != LABELS.index(NONE))
    neck, left, right = wave.poses[15, LANDMARKS].reshape(3, 2)
    assert right[0] < neck[0] < left[0] and np.hypot(*left) < 2
    left_speed, right_speed = wave.poses[15, EACH_WRIST].reshape(2, -1)[:, 4]
    assert left_speed > right_speed + 0.5
