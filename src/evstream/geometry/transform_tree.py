"""The frames that /tf_static and /tf connect."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from evstream.errors import InputError
from evstream.geometry.frames import turn
from evstream.geometry.trajectory import Trajectory
from evstream.messages.common import nanoseconds

_MOST_FRAMES = 1000
_LARGEST = 1e8  # Metres. A map may be placed from the centre of the Earth.


class TransformTree:
    """Times are the transforms' stamps, in microseconds."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._links: dict[str, np.ndarray | Trajectory] = {}  # By the child's name.

    def add(self, message: Any, moving: Collection[str] | None = None) -> None:
        """Takes the sound transforms, and then raises `InputError` if there was another.

        For /tf, `moving` names the frames that matter. A robot has many joints, and only those above them are kept.
        """
        for stamped in message.transforms:
            child, parent = stamped.child_frame_id.lstrip("/"), stamped.header.frame_id.lstrip("/")
            if self._parents.get(child) != parent and (child in self._parents or len(self._parents) < _MOST_FRAMES):
                self._parents[child] = parent
                self._links.pop(child, None)
        kept = self._parents if moving is None else {own for frame in moving for own in self._lineage(frame)[:-1]}
        unsound = ""
        for stamped in message.transforms:
            if (child := stamped.child_frame_id.lstrip("/")) not in kept:
                continue
            if (pose := _pose_from(stamped.transform)) is None:
                unsound = f"the transform to {child[:40]!r} is not a pose"
            elif moving is None:
                self._links[child] = pose
            else:
                if not isinstance(link := self._links.get(child), Trajectory):
                    link = self._links[child] = Trajectory(0)
                link.add(nanoseconds(stamped.header.stamp) // 1000, pose)
        if unsound:
            raise InputError(unsound)

    def pose(self, frame: str, within: str, t: int | None = None) -> np.ndarray | None:
        """Takes points of `frame` into `within`, if transforms connect the two. Without a time, only static ones do."""
        # One name for both says nothing: drivers give it to an IMU whose axes are the chip's.
        if frame == within or not (branches := self._branches(frame, within)):
            return None
        own, other = (self._along(branch, t) for branch in branches)
        return None if own is None or other is None else np.linalg.inv(other) @ own

    def latest(self, frame: str, within: str) -> int | None:
        """The last time that every moving link between the two has reached, if there is such a link."""
        links = [self._links.get(child) for branch in self._branches(frame, within) for child in branch]
        return min((link.times[-1] for link in links if isinstance(link, Trajectory)), default=None)

    def _lineage(self, frame: str) -> list[str]:
        """From it to its root."""
        frames = [frame.lstrip("/")]
        while (parent := self._parents.get(frames[-1])) is not None and parent not in frames:
            frames.append(parent)
        return frames

    def _branches(self, one: str, other: str) -> list[list[str]]:
        """From each to just below the frame where they meet. None if they do not."""
        lineages = self._lineage(one), self._lineage(other)
        shared = next((frame for frame in lineages[0] if frame in lineages[1]), None)
        return [] if shared is None else [lineage[: lineage.index(shared)] for lineage in lineages]

    def _along(self, branch: list[str], t: int | None) -> np.ndarray | None:
        pose = np.eye(4)
        for child in branch:
            if isinstance(step := self._links.get(child), Trajectory):
                step = None if t is None else step.at(t)
            if step is None:
                return None
            pose = step @ pose
        return pose


def _pose_from(transform: Any) -> np.ndarray | None:
    q, shift = transform.rotation, transform.translation
    if not (0 < math.hypot(q.x, q.y, q.z, q.w) < _LARGEST and math.hypot(shift.x, shift.y, shift.z) < _LARGEST):
        return None
    sine, pose = math.hypot(q.x, q.y, q.z), np.eye(4)
    scale = 2 * math.atan2(sine, q.w) / (sine or 1)
    pose[:3, :3], pose[:3, 3] = turn(q.x * scale, q.y * scale, q.z * scale), (shift.x, shift.y, shift.z)
    return pose
