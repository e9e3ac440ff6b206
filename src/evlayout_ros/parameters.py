"""The layout node's parameters, which offline runs take too."""

from dataclasses import dataclass

from evnode.parameters import FixedFrameParameters, mountings_in, parameter
from evstream.samples import Mounting


@dataclass(frozen=True)
class LayoutParameters(FixedFrameParameters):
    threshold: float = parameter(0.4, "The score that a line must reach to be shown.", (0.01, 1), live=True)
    detection_rate: float = parameter(30.0, "Detections per second of sensor time.", (1, 200))
    camera_height: float = parameter(
        0.0, "Metres above the floor, for placing lines in metres; 0 if unknown.", (0, 20), live=True
    )
    rgb_pose: str = parameter("", "As imu_pose, for the RGB camera's optical frame.")

    def mountings(self) -> list[Mounting]:
        return mountings_in(self.imu_pose, self.rgb_pose)
