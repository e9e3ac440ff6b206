"""Inputs and helpers that many tests use."""

import binascii
import itertools
import json
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from evbridge_ros.sources.fdilink import reflected_crc
from evp.cli import main
from evp.tasks import TASKS
from evstream.events import Events, Size
from evstream.messages import topics
from evstream.messages.common import Topic
from evstream.messages.sensors import SensorMessages
from evstream.messages.serialisation import deserialise, serialise
from evstream.recordings import open_recording
from evstream.recordings.arrays import write_npz
from evstream.simulation.rng import Rng
from evstream.transport.packetiser import Packetiser
from evt_ros.labels import NONE
from evt_ros.simulation import everyday
from evt_ros.simulation.clip import Act
from evt_ros.simulation.people import random_clip

ROOT = Path(__file__).parents[1]
SMALL, VGA = Size(128, 128), Size(640, 480)


def shared(relative):
    path = ROOT.parent / "shared/data" / relative
    if not path.exists():
        pytest.skip(f"the real data is not beside this checkout: shared/data/{relative}")
    return path


def random_events(count, size=VGA, duration=100_000, seed=0, start=0):
    rng = np.random.default_rng(seed)
    t = np.sort(rng.integers(start, start + duration, count))
    return Events.of(
        t, rng.integers(0, size.width, count), rng.integers(0, size.height, count), rng.integers(0, 2, count)
    )


def assert_same(events, expected, from_first=False):
    assert len(events) == len(expected)
    np.testing.assert_array_equal(events.t - from_first * events.t[:1], expected.t - from_first * expected.t[:1])
    np.testing.assert_array_equal(events.columns[1:], expected.columns[1:])


def cut_anywhere(items, pieces, seed=0):
    cuts = [0, *sorted(np.random.default_rng(seed).integers(0, len(items) + 1, pieces)), len(items)]
    return [items[first:last] for first, last in itertools.pairwise(cuts)]


def read_all(path, topic=""):
    return Events.join(list(open_recording(Path(path), topic).events()))


def saved(path, events, size=SMALL):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_npz(path, [events], size)
    return path


def packet_fields(events, size, stamp=10**18, most_bytes=4000):
    messages = SensorMessages(size)
    return [messages.of(piece, stamp + piece.t * 1000)[1] for piece in Packetiser(most_bytes).all_of([events])]


def as_message(fields, kind=topics.EVENTS.type):
    return deserialise(kind, serialise(kind, fields))


def clip_of(label, seconds=2.5, seed=0, size=SMALL):
    """Framed like DVS128 Gesture, and already under way."""
    return random_clip([Act(label, -1)], seconds, Rng("test clip", seed), size, like_dvs128=True)


def wave_then_rest():
    script = [Act("right_hand_wave", -1), Act(NONE, 2.2, perform=everyday.stand)]
    return random_clip(script, 3.5, Rng("test clip", 0), like_dvs128=True)


def evp(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    out, err = capsys.readouterr()
    return SimpleNamespace(status=status, out=out, err=err)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_one_line_error(result, *words):
    assert result.status == 1
    assert result.err.startswith("error: ") and result.err.count("\n") == 1, result.err
    assert all(word in result.err for word in words), result.err


def eventually(condition, seconds=60):
    """The long timeout is for kernels that are compiled on first use."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def every_topic():
    shared_ones = [value for value in vars(topics).values() if isinstance(value, Topic)]
    return shared_ones + [topic for task in TASKS for topic in task.topics.all]


def calibration_file(path, size, model="plumb_bob", distortion=(0, 0, 0, 0)):
    """With a focal length of 500 pixels."""
    matrix = [500, 0, size.width / 2, 0, 500, size.height / 2, 0, 0, 1]
    path.write_text(
        f"image_width: {size.width}\nimage_height: {size.height}\ncamera_matrix: {{data: {matrix}}}\n"
        f"distortion_model: {model}\ndistortion_coefficients: {{data: {list(distortion)}}}\n"
    )
    return path


def fdilink_frame(kind, payload):
    header = bytes([0xFC, kind, len(payload), 0])
    checksums = bytes([reflected_crc(header, 0x8C, 0)]) + binascii.crc_hqx(payload, 0).to_bytes(2, "big")
    return header + checksums + payload + b"\xfd"
