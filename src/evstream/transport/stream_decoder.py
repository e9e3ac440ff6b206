"""Turns a topic's EventPackets into one steady stream of events on one clock."""

from typing import Any, Literal, NamedTuple

import numpy as np

from evstream.codecs import mono
from evstream.codecs.evt3 import ADDR_X, ADDR_Y, TIME_HIGH, TIME_LOW, Evt3Decoder
from evstream.codecs.evt3_encoder import Evt3Cutter, Piece
from evstream.codecs.libcaer import decode_libcaer, decode_libcaer_cmp
from evstream.conditioning.timeline import Steadier
from evstream.errors import InputError
from evstream.events import SILENCE_US, Events, Size
from evstream.messages.common import nanoseconds
from evstream.messages.serialisation import deserialise, serialise
from evstream.messages.topics import EVENTS
from evstream.samples import Trigger
from evstream.transport.clock import Clock

MAX_PACKET_BYTES = 32 << 20
_RECORD_BYTES = {"evt3": 2, "libcaer_cmp": 2, "libcaer": 8, "mono": 8}
_QUIET_NS = 1_000_000_000  # Drivers build no packets while nobody listens, and leave no gap in seq.
_STAMP_BACK_NS = 250_000_000
_JUMP_US = 5_000_000
_LIBCAER = ("libcaer", "libcaer_cmp")


class Decoded(NamedTuple):
    events: Events
    triggers: list[Trigger]
    size: Size


class _Seen(NamedTuple):
    seq: int
    stamp: int
    size: Size
    encoding: str
    first_time: int | None  # Microseconds, in the encodings whose packets stand alone.


class PacketStream:
    """One per topic. After a restart, sensor time goes on from where it was, past a silence."""

    def __init__(self) -> None:
        self.clock = Clock()
        self.lost = self.restarts = self.skipped = 0
        self._steadier = Steadier()
        self._last: _Seen | None = None
        self._latest = 0
        self.is_kept_alive = False  # The last packet was empty and time stood still: a slow replay has more to come.
        self._evt3 = Evt3Decoder(Size(1, 1))

    def decode(self, packet: Any, wanted_from: int | None = None) -> Decoded:
        """Raises `InputError` for a bad packet, which is then as good as lost.

        Events before `wanted_from` may be missing, and count as `skipped`.
        """
        seen = _seen(packet)
        self._follow(seen)
        self.is_kept_alive &= not len(packet.events)
        payload, triggers = np.asarray(packet.events), list[Trigger]()
        if seen.encoding == "evt3":
            before, wanted_from = self._evt3.skipped, wanted_from and wanted_from - self._steadier.shift
            raw, triggers = self._evt3.decode(payload.view("<u2"), wanted_from)
            self.skipped += self._evt3.skipped - before
        elif seen.encoding == "libcaer_cmp":
            raw = decode_libcaer_cmp(payload.view("<u2"), packet.time_base // 1000).inside(seen.size)
        elif seen.encoding == "libcaer":
            raw = decode_libcaer(payload.view("<u4"), packet.time_base // 1000).inside(seen.size)
        else:
            raw = mono.decode_mono(payload.view(mono.RECORD), packet.time_base).inside(seen.size)
        events = self._steadier(raw)
        if len(events):
            self._latest = int(events.t[0])
            self.clock.observe(self._latest, seen.stamp)
        shift = self._steadier.shift
        return Decoded(events, [pulse._replace(t=pulse.t + shift) for pulse in triggers], seen.size)

    def sensor_time(self, stamp: int, is_drivers_own: bool) -> int:
        """The time of another sensor's stamp, once `clock` is set.

        libcaer_driver stamps its own IMU and pictures in sensor time, though its packets' headers have the host's.
        """
        by_clock = self.clock.to_sensor(stamp)
        if not (is_drivers_own and self._last and self._last.encoding in _LIBCAER):
            return by_clock
        as_it_is = stamp // 1000 + self._steadier.shift
        return as_it_is if abs(as_it_is - self._latest) < abs(by_clock - self._latest) + _JUMP_US else by_clock

    def restarts_at(self, packet: Any) -> bool:
        """Whether a bag has looped, a driver has restarted, or the sensor or its clock has changed."""
        return self._is_restart(_seen(packet))

    def _is_restart(self, seen: _Seen) -> bool:
        if (last := self._last) is None:
            return False
        if seen.first_time is not None and last.first_time is not None:
            step = seen.first_time - last.first_time
            if min(abs(step), abs(step - (seen.stamp - last.stamp) // 1000)) > _JUMP_US:
                return True  # The sensor's clock was reset.
        has_changed = (seen.size, seen.encoding) != (last.size, last.encoding)
        return seen.seq < last.seq or seen.stamp < last.stamp - _STAMP_BACK_NS or has_changed

    def _follow(self, seen: _Seen) -> None:
        restarted = self._is_restart(seen)
        last, self._last, was_kept_alive = self._last, seen, self.is_kept_alive
        self.is_kept_alive = last is not None and not restarted and seen.stamp == last.stamp
        if last is None or restarted:
            self.restarts += restarted
            self.clock.restart()
            self._begin(seen.size, restarted)
        elif seen.seq > last.seq + 1 or (seen.stamp > last.stamp + _QUIET_NS and not was_kept_alive):
            self.lost += max(seen.seq - last.seq - 1, 0)
            self._resume((seen.stamp - last.stamp) // 1000)

    def _begin(self, size: Size, again: bool) -> None:
        self._evt3 = Evt3Decoder(size)
        if again:
            self._steadier.restart()

    def _resume(self, elapsed_us: int) -> None:
        self._evt3.resynchronise(elapsed_us)


class ForwardedStream(PacketStream):
    """Cuts EVT3 packets anew without decoding them, which takes a tenth of the time."""

    def __init__(self, most_bytes: int, period_us: int) -> None:
        super().__init__()
        self._limits = most_bytes, period_us
        self._done: list[Piece] = []
        self._end = self._shift = 0
        self._has_time = False
        self._start_cutting(None, "")

    def forward(self, packet: Any) -> list[Piece]:
        if (seen := _seen(packet)).encoding != "evt3":
            raise InputError(f"the encoding changes from evt3 to {seen.encoding}")
        self._follow(seen)
        self.is_kept_alive &= not len(packet.events)
        words = np.asarray(packet.events).view("<u2")
        if whole := self._probe.cut(words) + self._probe.finish():
            if self._follows == "restart" and not self._has_time:
                self._shift = self._end + SILENCE_US - whole[0].t
            self.clock.observe(whole[0].t + self._shift, seen.stamp)
            self._end, self._has_time = whole[-1].end + self._shift, True
        done, self._done = self._done, []
        return done + self._placed(self._cutter.cut(words))

    def finish(self) -> list[Piece]:
        return self._placed(self._cutter.finish())

    def _begin(self, size: Size, again: bool) -> None:
        self._done += self.finish()
        self._start_cutting(None, "restart" if again else "")

    def _resume(self, elapsed_us: int) -> None:
        self._done += self.finish()
        self._start_cutting(max(self._end - self._shift + elapsed_us, 0), "loss")

    def _start_cutting(self, near: int | None, follows: Literal["", "loss", "restart"]) -> None:
        self._cutter, self._probe = (Evt3Cutter(*self._limits, near), Evt3Cutter(2 * MAX_PACKET_BYTES, 1 << 50, near))
        self._follows, self._has_time = follows, False

    def _placed(self, pieces: list[Piece]) -> list[Piece]:
        placed = []
        for piece in pieces:
            placed.append(Piece(piece.t + self._shift, piece.end + self._shift, piece.words, self._follows))
            self._follows = ""
        return placed


def _seen(packet: Any) -> _Seen:
    length = len(packet.events)
    if packet.encoding not in _RECORD_BYTES:
        raise InputError(f"the encoding {packet.encoding[:40]!r} is not one of {', '.join(_RECORD_BYTES)}")
    if packet.is_bigendian:
        raise InputError("big-endian packets are not supported")
    if length % _RECORD_BYTES[packet.encoding] or length > MAX_PACKET_BYTES:
        raise InputError(f"{length} bytes are not a {packet.encoding} packet of at most {MAX_PACKET_BYTES >> 20} MiB")
    size = Size(packet.width, packet.height).checked()
    first_time = packet.time_base // 1000 if length and packet.encoding != "evt3" else None
    if first_time is not None and packet.encoding == "libcaer":
        first_time += int.from_bytes(bytes(packet.events[4:8]), "little") & 0x7FFFFFFF
    return _Seen(packet.seq, nanoseconds(packet.header.stamp), size, packet.encoding, first_time)


def compile_decoders() -> None:
    """Loads every kernel now, so that none stalls the first packet."""
    words = np.array([TIME_HIGH, TIME_LOW, ADDR_Y, ADDR_X] * 1024, "<u2") << 12
    for encoding in _RECORD_BYTES:
        fields = {"width": 1, "height": 1, "encoding": encoding, "events": words.view(np.uint8)}
        PacketStream().decode(deserialise(EVENTS.type, serialise(EVENTS.type, fields)), wanted_from=1)
