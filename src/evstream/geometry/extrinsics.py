"""Where the IMU and the RGB camera sit, as TF tells it. Nodes and the bag reader both ask here."""

from typing import Any

from evstream.geometry.frames import TransformTree
from evstream.samples import Device, Mounting

_MOST_GIVEN = 100


class Extrinsics:
    def __init__(self) -> None:
        self._tree = TransformTree()
        self._given: set[tuple[Device, str, str]] = set()

    def add_transforms(self, message: Any) -> None:
        """A tf2_msgs/TFMessage."""
        self.repeat()
        self._tree.add(message)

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
