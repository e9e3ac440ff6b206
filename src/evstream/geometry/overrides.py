"""A calibration and poses from parameters, which win over a source's own."""

from collections.abc import Iterable

from evstream.samples import Calibration, Mounting


class Overrides:
    def __init__(self, calibration: Calibration | None = None, mountings: Iterable[Mounting] = ()) -> None:
        self.calibration, self.mountings = calibration, list(mountings)
        self.samples: list[Calibration | Mounting] = [own for own in (calibration, *self.mountings) if own]

    def replace(self, sample: object) -> bool:
        """Whether one of ours takes the place of this sample."""
        return isinstance(sample, Calibration | Mounting) and any(
            type(own) is type(sample) and own.device is sample.device for own in self.samples
        )
