"""The gesture node's parameters, which offline runs take too."""

from dataclasses import dataclass

from evnode.parameters import PerceptionParameters, numbers_in, parameter
from evstream.errors import InputError


@dataclass(frozen=True)
class GestureParameters(PerceptionParameters):
    threshold: float = parameter(0.8, "The score that a gesture must hold to start.", (0.5, 1), live=True)
    rotation: int = parameter(
        0, "Degrees that the picture must turn clockwise to be upright.", choices=(0, 90, 180, 270)
    )
    mirrored: bool = parameter(False, "The upright picture is a mirror image.")
    region_of_interest: str = parameter("", "'left top width height' in the camera's pixels; empty for all of it.")
    max_turn_rate: float = parameter(
        0.2, "No gestures while the IMU turns faster, in rad/s; 0 ignores the IMU.", (0, 100), live=True
    )
    max_compensated_turn_rate: float = parameter(
        0.5, "A higher limit, for when the IMU's mounting is known and turns are compensated.", (0, 100), live=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (region := self.region) and (min(region[:2]) < 0 or min(region[2:]) < 16):
            raise InputError("region_of_interest must start inside the picture, and be 16 pixels or more on a side")

    @property
    def region(self) -> tuple[int, ...]:
        text = self.region_of_interest
        return tuple(map(int, numbers_in("region_of_interest", text, "left top width height"))) if text else ()
