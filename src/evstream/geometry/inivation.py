"""The IMU inside iniVation's cameras, as files and the live driver give it."""

import numpy as np

from evstream.samples import Device, Imu, Mounting

# A level DAVIS346 reads -1 g on y: the chip's axes are the optical ones.
BUILT_IN_IMU = Mounting(0, Device.IMU, np.eye(4))


def imu_samples(records: np.ndarray, rate_unit: float = 1.0, acceleration_unit: float = 1.0) -> list[Imu]:
    rates, forces = (
        (np.stack([records[f"{sensor}_{axis}"] for axis in "xyz"], 1) * unit).tolist()
        for sensor, unit in (("gyroscope", rate_unit), ("accelerometer", acceleration_unit))
    )
    return [
        Imu(t, tuple(rate), tuple(force)) for t, rate, force in zip(records["t"].tolist(), rates, forces, strict=True)
    ]
