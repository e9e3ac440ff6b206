"""The IMU inside iniVation's cameras, as files and the live driver give it."""

import numpy as np

from evstream.samples import Device, Imu, Mounting

# The chip faces backwards: its y is the optical frame's, and its x and z are reversed.
BUILT_IN_IMU = Mounting(0, Device.IMU, np.diag([-1.0, 1.0, -1.0, 1.0]))


def imu_samples(records: np.ndarray, rate_unit: float = 1.0, acceleration_unit: float = 1.0) -> list[Imu]:
    rates, forces = (
        (np.stack([records[f"{sensor}_{axis}"] for axis in "xyz"], 1) * unit).tolist()
        for sensor, unit in (("gyroscope", rate_unit), ("accelerometer", acceleration_unit))
    )
    return [
        Imu(t, tuple(rate), tuple(force)) for t, rate, force in zip(records["t"].tolist(), rates, forces, strict=True)
    ]
