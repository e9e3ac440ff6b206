"""The layout node's parameters, which offline runs take too."""

from dataclasses import dataclass

import numpy as np

from evnode.parameters import PerceptionParameters, parameter, pose_in
from evstream.geometry.frames import OPTICAL_TO_LINK


@dataclass(frozen=True)
class LayoutParameters(PerceptionParameters):
    threshold: float = parameter(0.4, "The score that a line must reach to be shown.", (0.01, 1), live=True)
    detection_rate: float = parameter(30.0, "Detections per second of sensor time.", (1, 200))
    camera_height: float = parameter(
        0.0, "Metres above the floor, for placing lines in metres; 0 if unknown.", (0, 20), live=True
    )
    imu_pose: str = parameter("", "'x y z roll pitch yaw' of the IMU in event_camera_link, where /tf_static has none.")
    rgb_pose: str = parameter("", "The same for the RGB camera's optical frame.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.mounting(of_rgb=False), self.mounting(of_rgb=True)

    def mounting(self, of_rgb: bool) -> np.ndarray | None:
        pose = pose_in("rgb_pose", self.rgb_pose) if of_rgb else pose_in("imu_pose", self.imu_pose)
        return None if pose is None else OPTICAL_TO_LINK.T @ pose
