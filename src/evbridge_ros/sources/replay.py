"""Plays a recording at its true pace."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.source import Host, Source
from evbridge_ros.sources.worker import Sink, Worker
from evstream.codecs.evt3 import HIGH_US
from evstream.codecs.evt3_encoder import Piece
from evstream.errors import InputError
from evstream.events import SILENCE_US
from evstream.health import Health
from evstream.messages.sensors import Reading
from evstream.recordings import Recording, open_recording
from evstream.resources import user_path
from evstream.samples import is_setup
from evstream.transport.packetiser import due_time, in_due_order

_SETTLE_SECONDS = 0.3  # A subscriber may learn of us later than we learn of it.
_LAP_GAP_SECONDS = 0.05
_LATE_SECONDS = 0.25
_NAP_SECONDS = 0.002  # Readings that are due this close together go out together.
_KEEP_ALIVE_SECONDS = 0.1
_PROBE_SECONDS = 2.0  # How long a seek looks for the end before it answers.
_EMPTY = Piece(0, 0, np.empty(0, np.uint16))


class Replay(Worker):
    """`awaited` names who should still subscribe, and `tick` publishes a time on /clock."""

    name = "recording"

    def __init__(
        self,
        sink: Sink,
        recording: Recording,
        settings: BridgeParameters,
        awaited: Callable[[], str],
        tick: Callable[[int], None],
        not_before: float = 0.0,
    ) -> None:
        super().__init__(sink)
        self._recording, self._settings, self._awaited, self._tick = recording, settings, awaited, tick
        self._not_before = not_before
        self._first = recording.first_time()
        self._playing = threading.Event()
        self._playing.set()
        self._seeks = deque([0.0], maxlen=1)  # Its ends are safe between threads, and a newer seek replaces an older.
        self._length = float("inf")  # In seconds, once it is known.
        self._packet_stamp, self._packet_at, self._kept_alive_at = 0, 0.0, 0.0
        self._late_at = self._stamp = self._last_stamp = self._origin = 0
        self.state, self.position = "waiting", 0.0

    def pause(self) -> None:
        self._playing.clear()

    def resume(self) -> None:
        self._playing.set()

    def seek(self, seconds: float) -> None:
        if not 0 <= seconds < 1e9:
            raise InputError("seconds must be a time from 0 on")
        if self.position < seconds <= self._length:
            self._look_for(seconds)
        if seconds > self._length:
            raise InputError(self._past_the_end(seconds))
        self._seeks.append(seconds)

    def _look_for(self, seconds: float) -> None:
        """Few files state their length. In one that is too long to search now, `_play` reports a miss."""
        deadline, reached = time.monotonic() + _PROBE_SECONDS, 0.0
        for events in self._recording.events():
            reached = max(reached, (int(events.t[-1]) - self._first) / 1e6)
            if reached >= seconds or time.monotonic() > deadline:
                return
        self._length = reached

    def _past_the_end(self, seconds: float) -> str:
        return f"cannot seek to {seconds:g} s, since it ends at {self._length:g} s"

    def run(self) -> None:
        while self._awaited():
            if self.stopping.wait(0.02):
                return
        self.sink.begin(self._recording.size)
        if not self._settings.loop:  # Who misses a loop's start will see it again.
            self.stopping.wait(max(_SETTLE_SECONDS, self._not_before - time.monotonic()))
        while not self.stopping.is_set():
            if not self._seeks:
                self.state = "finished"
                self.stopping.wait(0.05)
                continue
            self.problem = ""
            self._play_laps(self._seeks.pop())

    def _play_laps(self, seconds: float) -> None:
        while True:
            try:
                self._play(self._first + round(seconds * 1e6))
            except InputError as error:
                self.problem = str(error)
            if self._seeks or self._settings.loop:
                self._announce_restart()
            if self._seeks or not self._settings.loop or self.stopping.wait(_LAP_GAP_SECONDS) or self._seeks:
                return
            seconds = 0.0

    def _announce_restart(self) -> None:
        """By a sequence number that falls between two empty packets, so that subscribers know at once."""
        self.sink.send(_EMPTY, self._last_stamp)
        self.sink.begin(self._recording.size)
        self.sink.send(_EMPTY, self._last_stamp)

    def _keep_alive(self) -> None:
        """A slow replay stretches short gaps into what a node takes for silence. An empty packet says it is none."""
        now = time.monotonic()
        may_flush = now - self._packet_at + SILENCE_US / 1e6 >= SILENCE_US / 1e6 / self._settings.rate
        if not may_flush and now - max(self._packet_at, self._kept_alive_at) > _KEEP_ALIVE_SECONDS:
            self._kept_alive_at = now
            self.sink.send(_EMPTY, self._packet_stamp)

    def _play(self, start: int) -> None:
        rate, as_clock = self._settings.rate, self._settings.publish_clock
        readings = in_due_order(self._from(start))
        first = list(itertools.islice(readings, 1))  # The slow one, which the clock should not wait for.
        began, origin = (time.monotonic(), max(time.time_ns(), self._stamp + 1) if as_clock else self.sink.now())
        self._origin = origin
        for reading in itertools.chain(first, readings):
            due = max(due_time(reading) - start, 0) / 1e6
            while (wait := began + due / rate - time.monotonic()) > _NAP_SECONDS / 2 or not self._playing.is_set():
                paused_for = self._nap(wait)
                began, origin = began + paused_for, origin + (0 if as_clock else round(paused_for * 1e9))
                if self.stopping.is_set() or self._seeks:
                    return
            if self.stopping.is_set() or self._seeks:
                return
            if wait < -_LATE_SECONDS and isinstance(reading, Piece):
                self._late_at = time.monotonic_ns()
            self.state, self.position = "playing", max(due + (start - self._first) / 1e6, 0)
            if as_clock and origin + round(due * 1e9) > self._stamp:
                self._stamp = origin + round(due * 1e9)
                self._tick(self._stamp)
            self._last_stamp = origin + round(max(reading.t - start, -1e6) * 1000 / (1 if as_clock else rate))
            self.sink.send(reading, self._last_stamp)
            if isinstance(reading, Piece):
                self._packet_stamp, self._packet_at = self._last_stamp, time.monotonic()

    def _from(self, start: int) -> Iterator[Reading]:
        reached = self._first
        # Longer periods at a higher rate keep the number of messages a second bounded.
        for reading in self._recording.readings(
            self._settings.max_packet_bytes, round(HIGH_US * max(self._settings.rate, 1))
        ):
            reached = max(reached, reading.end) if isinstance(reading, Piece) else reached
            if is_setup(reading) or start == self._first or due_time(reading) > start:
                yield reading
            elif self.stopping.is_set() or self._seeks:
                return
        if reached < start:
            self._length = (reached - self._first) / 1e6
            raise InputError(self._past_the_end((start - self._first) / 1e6))

    def _nap(self, seconds: float) -> float:
        """Returns for how long it was paused."""
        if self._playing.is_set():
            time.sleep(min(max(seconds, _NAP_SECONDS), 0.05))
            self._keep_alive()
            return 0.0
        self.state, before = "paused", time.monotonic()
        self._playing.wait(0.05)
        return time.monotonic() - before

    def describe(self, health: Health) -> None:
        health.values |= {
            "state": self.state,
            "position (s)": round(self.position, 3),
            "first event stamp (ns)": self._origin,
            **{f"assumed {subject}": text for subject, text in list(self._recording.assumptions.items())},
        }
        super().describe(health)
        if self.state == "waiting" and (awaited := self._awaited()):
            health.report(f"the recording waits for {awaited} to take events")
        if self._late_at and time.monotonic_ns() - self._late_at < 1e9:
            health.report("the recording cannot be read as fast as it should play")
        for warning in list(self._recording.warnings):
            health.report(f"recording: {warning}")


class RecordingSource(Source):
    is_live = False

    def __init__(self, settings: BridgeParameters) -> None:
        super().__init__(settings)
        self.recording = open_recording(
            user_path(settings.source),
            settings.bag_topic,
            overlays=settings.overlay_topics.split(),
            time_unit=settings.time_unit,
            size=settings.sensor_size(),
        )
        self.recording.fixed_frame = settings.fixed_frame

    def check(self) -> None:
        self.recording.first_time()
        self.settings.overrides(self.recording.size)

    def start(self, host: Host, sink: Sink) -> Replay:
        replay = Replay(sink, self.recording, self.settings, host.awaited, host.publish_clock, host.discovered_at)
        host.offer_services(replay)
        return replay
