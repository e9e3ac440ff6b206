"""A node's parameters are one frozen dataclass. It gives the descriptors, the checks and the docs."""

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar

from evstream.conditioning.mode import DARK_LUX, FilterSettings
from evstream.errors import InputError
from evstream.events import Size
from evstream.geometry.frames import ODOM, OPTICAL_TO_LINK, pose_of
from evstream.geometry.lens import pinhole, read_calibration
from evstream.resources import user_path
from evstream.samples import Calibration, Device, Mounting
from evstream.settings import converted, refuse_unknown

T = TypeVar("T")
P = TypeVar("P", bound="Parameters")
_MOST_LUX = 100_000.0


def parameter(
    default: T,
    description: str,
    within: tuple[float, float] | None = None,
    choices: tuple[T, ...] = (),
    live: bool = False,
) -> T:
    """A `live` one may change while the node runs; the others, while it is unconfigured."""
    return field(
        default=default, metadata={"description": description, "within": within, "choices": choices, "live": live}
    )


@dataclass(frozen=True)
class Parameters:
    autostart: bool = parameter(True, "Configure and activate at the start; false leaves that to a lifecycle manager.")

    def __post_init__(self) -> None:
        for own in fields(self):
            object.__setattr__(self, own.name, _checked(own, getattr(self, own.name)))

    @classmethod
    def of(cls: type[P], values: Mapping[str, Any]) -> P:
        refuse_unknown(values, [own.name for own in fields(cls)], "there is no parameter")
        return cls(**values)


def constraint(own: Field[Any]) -> str:
    if within := own.metadata["within"]:
        return f"{within[0]:g} to {within[1]:g}"
    return ", ".join(str(choice) for choice in own.metadata["choices"] if choice != "")


def _checked(own: Field[Any], value: Any) -> Any:
    if isinstance(own.default, str) and type(value) is int:
        # ROS has read 00050423 as an octal number, and what was typed is lost.
        raise InputError(f"{own.name} is text, but was read as the number {value}; put it in quotes")
    value = converted(type(own.default), value, own.name)
    within, choices = own.metadata["within"], own.metadata["choices"]
    if within and not within[0] <= value <= within[1]:
        raise InputError(f"{own.name} must be {constraint(own)}, not {value!r}")
    if choices and value not in choices:
        raise InputError(f"{own.name} must be one of {constraint(own)}, not {value!r}")
    return value


def numbers_in(name: str, text: str, meaning: str) -> list[float]:
    """The numbers of a text parameter, one for each word of `meaning`."""
    try:
        values = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        values = []
    if len(values) != len(meaning.split()) or not all(map(math.isfinite, values)):
        raise InputError(f"{name} must be '{meaning}', not {text!r}")
    return values


def mountings_in(imu_pose: str = "", rgb_pose: str = "") -> list[Mounting]:
    """From the parameters of these names, which are poses within event_camera_link, or empty."""
    return [
        Mounting(0, device, OPTICAL_TO_LINK.T @ pose_of(numbers_in(name, text, "x y z roll pitch yaw")))
        for device, name, text in ((Device.IMU, "imu_pose", imu_pose), (Device.RGB_CAMERA, "rgb_pose", rgb_pose))
        if text
    ]


@dataclass(frozen=True)
class LensParameters(Parameters):
    calibration: str = parameter("", "The event camera's camera_info YAML, which wins over the source's own.")
    focal_length_mm: float = parameter(
        0.0, "With pixel_pitch_um, a rough calibration where there is no file.", (0, 1000)
    )
    pixel_pitch_um: float = parameter(0.0, "The distance between the sensor's pixels.", (0, 1000))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.focal_length_mm and not self.pixel_pitch_um:
            raise InputError("focal_length_mm also needs pixel_pitch_um")

    def calibration_file(self) -> Calibration | None:
        return read_calibration(user_path(self.calibration)) if self.calibration else None

    def rough_calibration(self, size: Size) -> Calibration | None:
        return pinhole(size, 1000 * self.focal_length_mm / self.pixel_pitch_um) if self.focal_length_mm else None

    def calibration_for(self, size: Size) -> Calibration | None:
        """From either. A file for a sensor of another size is refused."""
        calibration = self.calibration_file() or self.rough_calibration(size)
        if calibration and calibration.size != size:
            raise InputError(f"the calibration {self.calibration} is for {calibration.size}, and the sensor is {size}")
        return calibration


@dataclass(frozen=True)
class PerceptionParameters(LensParameters):
    model: str = parameter("", "A model file; empty for the shipped one.", live=True)
    device: str = parameter("cpu", "Where the network runs.", choices=("cpu", "cuda"))
    frame_id: str = parameter("", "The event camera's optical frame; empty for that of its packets.")
    imu_pose: str = parameter("", "'x y z roll pitch yaw' of the IMU in event_camera_link, where /tf_static has none.")
    remove_hot_pixels: bool = parameter(True, "Find pixels that fire on their own, and drop their events.")
    remove_flicker: bool = parameter(True, "Drop what a mains lamp causes, while one is seen.")
    denoise_below_lux: float = parameter(
        DARK_LUX, "Drop isolated events in less light than this. The highest value sets always_denoise.", (0, _MOST_LUX)
    )
    always_denoise: bool = parameter(False, "Drop isolated events in any light, light meter or not.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.mountings()

    def mountings(self) -> list[Mounting]:
        """What an algorithm is given first. A mounting from TF or a recording then replaces it."""
        return mountings_in(self.imu_pose)

    @property
    def filters(self) -> FilterSettings:
        always = self.always_denoise or self.denoise_below_lux == _MOST_LUX
        return FilterSettings(self.remove_hot_pixels, self.remove_flicker, self.denoise_below_lux, always)


@dataclass(frozen=True)
class FixedFrameParameters(PerceptionParameters):
    """A node with these follows /tf, and its algorithm is given the camera's `Pose`."""

    fixed_frame: str = parameter(ODOM, "The frame in which /tf gives the camera's pose; empty to leave /tf unread.")


def fixed_frame_of(settings: PerceptionParameters) -> str:
    return settings.fixed_frame if isinstance(settings, FixedFrameParameters) else ""
