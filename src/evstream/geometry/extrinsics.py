"""Where the event camera, the IMU and the RGB camera sit, as TF tells it. Nodes and the bag reader both ask here."""

from collections.abc import Callable
from typing import Any

from evstream.geometry.transform_tree import TransformTree
from evstream.samples import Device, Mounting, Pose

_MOST_GIVEN = 100
_POSE_PERIOD_US = 4_000


class Extrinsics:
    def __init__(self) -> None:
        self._tree = TransformTree()
        self._given: set[tuple[Device, str, str]] = set()
        self._posed_at: int | None = None

    def add_transforms(self, message: Any) -> None:
        """A message from /tf_static."""
        self.repeat()
        self._tree.add(message)

    def new_poses(
        self, message: Any, optical_frame: str, fixed_frame: str, to_sensor: Callable[[int], int]
    ) -> list[Pose]:
        """The camera's pose, if this message from /tf completes a new one. `to_sensor` converts a stamp."""
        self._tree.add(message, (optical_frame, fixed_frame))
        t = self._tree.latest(optical_frame, fixed_frame)
        if t is None or (self._posed_at is not None and 0 <= t - self._posed_at < _POSE_PERIOD_US):
            return []
        if (pose := self._tree.pose(optical_frame, fixed_frame, t)) is None:
            return []
        self._posed_at = t
        return [Pose(to_sensor(t * 1000), fixed_frame, pose)]

    def repeat(self) -> None:
        """Every mounting counts as new again."""
        self._given.clear()

    def new_mountings(self, device: Device, frame: str, optical_frame: str) -> list[Mounting]:
        """The mounting of a device whose messages are in `frame`, if TF knows it and it was not given before."""
        key = device, frame, optical_frame
        if key in self._given or (pose := self._tree.pose(frame, optical_frame)) is None:
            return []
        if len(self._given) > _MOST_GIVEN:
            self.repeat()
        self._given.add(key)
        return [Mounting(0, device, pose)]
