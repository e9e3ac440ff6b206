"""The rows for the parts that run in this process."""

import importlib.util
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from evlayout_ros.detection.detector import load_detector
from evlayout_ros.estimator import LayoutEstimator
from evlayout_ros.mapping.room_model import RoomModel
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.windows import random_views, random_window
from evp.benchmark.inputs import HD, SIZES, Stream, dense, quiet, shaken_room
from evp.benchmark.timing import Row, event_rate, median_seconds
from evstream.codecs.evt3 import Evt3Decoder
from evstream.codecs.evt3_encoder import Evt3Encoder, Piece
from evstream.conditioning.conditioner import Conditioner, FilterSettings
from evstream.events import Events, Size
from evstream.geometry.frames import OPTICAL_TO_LINK
from evstream.geometry.lens import Lens
from evstream.recordings import Recording, open_recording
from evstream.recordings.arrays import write_npz
from evstream.recordings.bag_writer import SensorBagWriter
from evstream.simulation.rng import Rng
from evt_ros.model import load_model
from evt_ros.recogniser import Recogniser
from evt_ros.simulation.benchmark import CLIP_SECONDS, gesture_clips
from evt_ros.tokens.region_cropper import CropSettings, RegionCropper

_PACKET_WORDS = 32_768
_LIVE = "real time"


def _paced(part: str, stream: Stream, make: Callable[[], Callable[[Events], Any]]) -> Row:
    packets = stream.packets()
    seconds = median_seconds(lambda: [None for _ in map(make(), packets)])
    return Row(
        part,
        stream.name,
        seconds,
        _LIVE,
        stream.seconds,
        event_rate(len(stream.events), seconds) if len(stream.events) > 1e6 else "",
    )


def decoding(recordings: list[Recording]) -> Iterator[Row]:
    streams = [
        (stream.name, stream.size, Evt3Encoder().encode(stream.events)) for stream in (dense(HD), quiet(SIZES[2]))
    ]
    raws = [recording for recording in recordings if recording.format == "RAW EVT3"]
    streams += [
        (
            raw.path.name,
            raw.size,
            np.concatenate([piece.words for piece in raw.readings(1 << 20, 4096) if isinstance(piece, Piece)]),
        )
        for raw in raws
    ]
    for name, size, words in streams:
        packets = [words[first : first + _PACKET_WORDS].tobytes() for first in range(0, len(words), _PACKET_WORDS)]
        seconds = median_seconds(partial(_decode, packets, size))
        note = event_rate(_decode(packets, size), seconds)
        if importlib.util.find_spec("evt3"):
            yield Row(
                "EVT3 decoding",
                name,
                seconds,
                "evt3 package",
                median_seconds(partial(_decode_with_package, packets, size)),
                note,
            )
    yield _paced("EVT3 encoding", dense(HD), lambda: Evt3Encoder().encode)


def _decode(packets: list[bytes], size: Size) -> int:
    decoder = Evt3Decoder(size)
    return sum(len(decoder.decode(np.frombuffer(packet, "<u2"))[0]) for packet in packets)


def _decode_with_package(packets: list[bytes], size: Size) -> None:
    decoder = importlib.import_module("evt3").Decoder(*size)
    for packet in packets:
        decoder.feed(packet)


def filters(recordings: list[Recording]) -> Iterator[Row]:
    for stream in (quiet(SIZES[0]), dense(HD)):
        yield _paced("filters", stream, lambda: Conditioner(stream.size, FilterSettings()).runs)  # noqa: B023
    yield _paced(
        "filters, with denoising",
        dense(HD),
        lambda: Conditioner(HD, FilterSettings(always_denoise=True)).runs,
    )


def gestures(recordings: list[Recording]) -> Iterator[Row]:
    model = load_model()
    for stream in (quiet(SIZES[0]), dense(HD)):
        yield _paced("regions and crops", stream, lambda: RegionCropper(CropSettings(), stream.size).feed)  # noqa: B023
    for stream in (*map(quiet, SIZES), dense(HD)):
        yield _paced("gestures, whole", stream, lambda: Recogniser(model, stream.size).take)  # noqa: B023


def layout(recordings: list[Recording]) -> Iterator[Row]:
    detector, window, period = load_detector(), dense(HD).events[-200_000:], "a period at 30 Hz"
    lens, model = Lens.assumed(HD), RoomModel()
    inputs, maps = detector.representation(window, HD), detector.gathered(detector(window, lens))
    gather = partial(model.add, maps, OPTICAL_TO_LINK[:3, :3], lens, 1, 0)

    def fit() -> None:
        gather()
        model.fit(0, detector, 1.5)

    for part, given, work in (
        ("voxel grid and ETDF rates", "200,000 events", partial(detector.representation, window, HD)),
        ("layout network", "one window", partial(detector.maps, *inputs)),
        ("maps onto the cylinder", "one window", gather),
        ("room network and fit", "one view", fit),
    ):
        yield Row(part, given, median_seconds(work), period, 1 / 30)
    for stream in (*map(dense, SIZES[1:]), quiet(HD)):
        yield _paced("layout, whole", stream, lambda: LayoutEstimator(detector, stream.size).take)  # noqa: B023


def readers(recordings: list[Recording]) -> Iterator[Row]:
    stream = dense(HD)
    with tempfile.TemporaryDirectory() as scratch:
        raw, npz, bag = (Path(scratch, name) for name in ("room.raw", "room.npz", "room"))
        raw.write_bytes(b"% evt 3.0\n% geometry 1280x720\n% end\n" + Evt3Encoder().encode(stream.events).tobytes())
        write_npz(npz, [stream.events], HD)
        with closing(SensorBagWriter(bag, HD, 0)) as writer:
            writer.add(stream.events)
        for recording in [*map(open_recording, (raw, npz, bag)), *recordings]:
            total = sum(map(len, recording.events()))
            seconds = median_seconds(lambda: sum(map(len, recording.events())))  # noqa: B023
            yield Row(
                f"reading {recording.format}",
                recording.path.name,
                seconds,
                "50 Mev/s",
                total / 50e6,
                event_rate(total, seconds),
            )


def simulators(recordings: list[Recording]) -> Iterator[Row]:
    yield Row(
        "simulating people",
        "3 s, 128x128",
        median_seconds(lambda: list(gesture_clips("benchmark", 4))) / 4,
        _LIVE,
        CLIP_SECONDS,
    )
    yield Row(
        "simulating a room",
        "0.1 s, 640x480",
        median_seconds(lambda: list(shaken_room(SIZES[2]).samples(0, 100_000))),
        _LIVE,
        0.1,
        "with building it",
    )
    rng = Rng("benchmark")
    views = random_views(rng, Textures())
    yield Row(
        "simulating a training window",
        "a new view each",
        median_seconds(lambda: random_window(next(views), rng)),
        "a period at 30 Hz",
        1 / 30,
    )


def commands(recordings: list[Recording]) -> Iterator[Row]:
    def timed(*command: object) -> float:
        names = (f"out{number}" for number in count())
        return median_seconds(
            lambda: subprocess.run(
                [sys.executable, *(str(word).replace("OUT", next(names)) for word in command)],
                cwd=scratch,
                check=True,
                capture_output=True,
            )
        )

    clip = quiet(SIZES[0])
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "hand_clapping").mkdir()
        write_npz(Path(scratch, "short.npz"), [clip.events[:100]], clip.size)
        repeats = (replace(clip.events, t=clip.events.t + round(index * CLIP_SECONDS * 1e6)) for index in range(100))
        write_npz(long := Path(scratch, "hand_clapping/long.npz"), repeats, clip.size)
        imports = timed("-c", "import cv2, numba, onnxruntime")
        yield Row(
            "start-up of evp run",
            "100 events",
            timed("-m", "evp", "run", "short.npz"),
            "importing its libraries",
            imports,
        )
        yield Row(
            "evp run --only gestures",
            "300 s, 128x128",
            timed("-m", "evp", "run", long, "--only", "gestures"),
            _LIVE,
            100 * CLIP_SECONDS,
        )
        yield Row(
            "evp eval", "300 s, 128x128", timed("-m", "evp", "eval", long, "--out", "OUT"), _LIVE, 100 * CLIP_SECONDS
        )
