"""Reads the joints that our body has from a BVH motion capture, whatever its skeleton."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evstream.errors import InputError
from evstream.recordings.recording import error_context

_MOST_BYTES = 100 << 20
_SIDES = ("l|left", "r|right")


class Capture(NamedTuple):
    """Positions over frames, in the file's unit, with y up. Sides are left, then right."""

    frame_seconds: float
    head: np.ndarray  # (frame, 3): its top, or its base where the file gives no more.
    arms: np.ndarray  # (frame, side, joint, 3): shoulder, elbow, wrist, and a point in the hand.
    legs: np.ndarray  # (frame, side, joint, 3): hip, knee and ankle.


@dataclass(eq=False)
class _Joint:
    name: str
    parent: "_Joint | None"
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    channels: dict[str, int] = field(default_factory=dict)  # Each one's column.


def read_bvh(path: Path) -> Capture:
    with error_context(path):
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"it is larger than the {_MOST_BYTES >> 20} MiB that a take may have")
        parts = re.split(r"MOTION\s+Frames:\s*\d+\s+Frame Time:\s*(\S+)", path.read_text("utf-8-sig"), flags=re.I)
        if len(parts) != 3:
            raise InputError("it has no MOTION section with Frames and Frame Time")
        joints = _joints(parts[0])
        values = np.loadtxt(parts[2].splitlines(), ndmin=2)
        if values.shape[1] != sum(len(joint.channels) for joint in joints) or not np.isfinite(values).all():
            raise InputError("its frames do not have one number for each channel")
        if len(values) < 2 or not 0.001 <= float(parts[1]) <= 0.2:
            raise InputError("it needs two frames or more, at 5 to 1,000 a second")
        head = _tip(joints, _named(joints, "head"))
        hands, feet = (
            [_named(joints, f"(^|[^a-z])({side})[^a-z]*({names})|({names})[^a-z]+({side})") for side in _SIDES]
            for names in ("hand|wrist", "foot|ankle")
        )
        poses: dict[_Joint, tuple[np.ndarray, np.ndarray]] = {}
        arms, legs = [[*_limb(hand), _tip(joints, hand)] for hand in hands], [_limb(foot) for foot in feet]
        arm_points, leg_points = (
            np.array([[_pose(joint, values, poses)[0] for joint in side] for side in limbs]).transpose(2, 0, 1, 3)
            for limbs in (arms, legs)
        )
        return Capture(float(parts[1]), _pose(head, values, poses)[0], arm_points, leg_points)


def _joints(hierarchy: str) -> list[_Joint]:
    joints: list[_Joint] = []
    current, columns = None, 0
    for keyword, *words in filter(None, map(str.split, hierarchy.lower().splitlines())):
        if keyword in ("root", "joint", "end"):
            joints.append(current := _Joint(" ".join(words), current))
        elif keyword == "offset" and current:
            current.offset = np.array(words, float)
        elif keyword == "channels" and current:
            current.channels = {name: columns + index for index, name in enumerate(words[1:])}
            columns += len(words) - 1
        elif keyword == "}" and current:
            current = current.parent
    return joints


def _named(joints: list[_Joint], pattern: str) -> _Joint:
    if not (found := next((joint for joint in joints if re.search(f"({pattern})$", joint.name)), None)):
        raise InputError("its skeleton needs joints named for a head, and for a left and a right hand and foot")
    return found


def _limb(end: _Joint) -> list[_Joint]:
    if not (end.parent and end.parent.parent):
        raise InputError(f"its joint {end.name} hangs on no limb")
    return [end.parent.parent, end.parent, end]


def _tip(joints: list[_Joint], joint: _Joint) -> _Joint:
    children = [child for child in joints if child.parent is joint]
    return max(children, key=lambda child: float(np.linalg.norm(child.offset)), default=joint)


def _pose(
    joint: _Joint, values: np.ndarray, known: dict[_Joint, tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray]:
    """Its position and rotation in each frame."""
    if joint not in known:
        position, rotation = _pose(joint.parent, values, known) if joint.parent else (np.zeros(3), np.eye(3))
        offset, above = np.tile(joint.offset, (len(values), 1)), rotation
        for name, column in joint.channels.items():
            axis = "xyz".index(name[0])
            if name.endswith("position"):
                offset[:, axis] = values[:, column]
                continue
            angle, turn = np.radians(values[:, column]), np.tile(np.eye(3), (len(values), 1, 1))
            first, second = (axis + 1) % 3, (axis + 2) % 3
            turn[:, first, first] = turn[:, second, second] = np.cos(angle)
            turn[:, second, first], turn[:, first, second] = np.sin(angle), -np.sin(angle)
            rotation = rotation @ turn
        known[joint] = position + (above @ offset[..., None])[..., 0], rotation
    return known[joint]
