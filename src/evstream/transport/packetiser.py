"""From a stream of samples to what goes on the wire: EVT3 pieces, with the other readings between."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import replace

from evstream.codecs.evt3 import HIGH_US
from evstream.codecs.evt3_encoder import Evt3Cutter, Evt3Encoder, Piece
from evstream.conditioning.timeline import Steadier
from evstream.events import Events
from evstream.messages.sensors import DEFAULT_PACKET_BYTES, Reading
from evstream.samples import Annotation, Calibration, Device, Frame, Mounting, Sample, Trigger

_MOST_WAITING_TRIGGERS = 10_000
_READ_AHEAD = 16


class Packetiser:
    def __init__(self, most_bytes: int = DEFAULT_PACKET_BYTES, period_us: int = HIGH_US) -> None:
        self._settings = most_bytes, period_us
        self._encoder = Evt3Encoder()
        self._cutter: Evt3Cutter | None = None
        self._triggers: list[Trigger] = []
        self._rgb: Calibration | None = None
        self._poses: dict[Device, list[list[float]]] = {}

    def add(self, sample: Sample) -> list[Reading]:
        match sample:
            case Events():
                return self._pieces(sample)
            case Trigger():
                self._triggers.append(sample)
                return self._pieces(Events.allocate()) if len(self._triggers) > _MOST_WAITING_TRIGGERS else []
            case Calibration(device=Device.RGB_CAMERA):
                # It follows every frame, once, since subscribers take their stamps from it.
                earlier, self._rgb = self._rgb, sample
                return [sample] if earlier is None or earlier.t != sample.t else []
            case Frame():
                known = (
                    self._rgb
                    if self._rgb and self._rgb.size == sample.size
                    else Calibration(0, Device.RGB_CAMERA, sample.size)
                )
                return [sample, *self.add(replace(known, t=sample.t))]
            case Mounting():
                repeated = self._poses.get(sample.device) == sample.pose.tolist()
                self._poses[sample.device] = sample.pose.tolist()
                return [] if repeated else [sample]
            case Annotation():
                return []
        return [sample]

    def finish(self) -> list[Reading]:
        """All that is still held back. The stream may go on afterwards."""
        pieces = self._pieces(Events.allocate())
        return [*pieces, *self._cutter.finish()] if self._cutter else pieces

    def all_of(self, samples: Iterable[Sample]) -> Iterator[Reading]:
        for sample in samples:
            yield from self.add(sample)
        yield from self.finish()

    def _pieces(self, events: Events) -> list[Reading]:
        if not self._cutter:
            if not len(events):
                return []
            self._cutter = Evt3Cutter(*self._settings, near=int(events.t[0]))
        # A trigger that is ahead of the events waits, or it would push their times forward.
        until = events.t[-1] if len(events) else float("inf")
        due = [trigger for trigger in self._triggers if trigger.t <= until]
        self._triggers = [trigger for trigger in self._triggers if trigger.t > until]
        return list(self._cutter.cut(self._encoder.encode(events, due)))


def due_time(reading: Reading) -> int:
    """When a reading is complete, and so can be sent."""
    return reading.end if isinstance(reading, Piece) else reading.t


def in_due_order(readings: Iterable[Reading]) -> Iterator[Reading]:
    """A piece is cut only once the next one begins, so the readings in between have overtaken it."""
    waiting: list[tuple[int, int, Reading]] = []
    piece_due = -(1 << 62)
    for index, reading in enumerate(readings):
        if isinstance(reading, Piece):
            piece_due = max(piece_due, reading.end)
        heapq.heappush(waiting, (piece_due if isinstance(reading, Piece) else reading.t, index, reading))
        while waiting and (len(waiting) > _READ_AHEAD or waiting[0][0] <= piece_due):
            yield heapq.heappop(waiting)[2]
    yield from (reading for _, _, reading in sorted(waiting))


def compile_packetiser() -> None:
    """Loads the kernels now, so that they do not stall the first packet."""
    list(Packetiser().all_of([Steadier()(Events.of([0], [0], [0], [0]))]))
