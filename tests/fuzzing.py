"""Damages sound inputs at random. Whatever it is given, a parser of ours may raise only `InputError`.

test_fuzzing.py runs a few cases of each. For a long run, with the kernels' bounds checked:

    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) ros2_ws/run python tests/fuzzing.py PARSER CPU_SECONDS [FIRST_SEED]
"""

import contextlib
import faulthandler
import gzip
import io
import itertools
import json
import os
import random
import re
import signal
import struct
import sys
import tempfile
import traceback
import zipfile
from pathlib import Path

import numpy as np

from evbridge_ros.sources.fdilink import FdiLinkParser
from evlayout_ros.evaluation.label_files import read_index
from evp.launching.parameter_files import resolved
from evstream.codecs.evt2 import Evt2Decoder
from evstream.codecs.evt3_encoder import Evt3Encoder
from evstream.codecs.legacy import decode_legacy
from evstream.conditioning.conditioner import Conditioner, FilterSettings
from evstream.conditioning.thinning import Budget
from evstream.errors import InputError
from evstream.geometry.lens import read_calibration
from evstream.inference.model_file import ModelFile
from evstream.messages import topics
from evstream.messages.serialisation import deserialise, serialise
from evstream.recordings import open_recording
from evstream.recordings.bag_writer import SensorBagWriter
from evstream.samples import Imu
from evstream.transport.stream_decoder import ForwardedStream, PacketStream
from evt_ros.evaluation.label_files import read_labels
from evt_ros.model import SHIPPED_MODEL, load_model
from support import ROOT, SMALL, calibration_file, fdilink_frame, packet_fields, random_events, saved

EVENTS = random_events(300, SMALL, 30_000, start=1_000_000)
EXTREME_WORDS = (b"0", b"-1", b"1e999", b"NaN", b"9" * 30, b"1e-320", b"null", b"[]", b"{}", b'""', b"true", b"65536")
EXTREME_BYTES = (b"\0" * 4, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\xff" * 8, b"\0\0\xc0\x7f")


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4, 12))):
        # Headers come first, and indexes last.
        place = rng.choice((rng.randrange(200), rng.randint(0, len(data)), len(data) - rng.randrange(200)))
        place, length = min(max(place, 0), len(data)), rng.choice((1, 2, 4, 32))
        match rng.randrange(7):
            case 0:
                data[place : place + length] = rng.randbytes(length)
            case 1 if place < len(data):
                data[place] ^= 1 << rng.randrange(8)
            case 2:
                del data[place : rng.choice((place + length, len(data)))]
            case 3:
                data[place:place] = data[place : place + length] * rng.choice((1, 50))
            case 4:
                extreme = rng.choice(EXTREME_BYTES)
                data[place : place + len(extreme)] = extreme
            case _ if words := list(re.finditer(rb'\d[\d.]*|"\w*"', data[:20_000])):
                word = rng.choice(words)
                data[word.start() : word.end()] = rng.choice(EXTREME_WORDS)
    return bytes(data)


def codecs(folder):
    packets = packet_fields(random_events(3000, SMALL, 30_000), SMALL)
    legacy = struct.pack("<4xiII4s3I", 1, 2, 4, b"dvs", 128, 128, 3) + bytes(45)

    def case(rng):
        decoder, encoding = Evt2Decoder(), rng.choice(("evt3", "evt3", "libcaer", "libcaer_cmp", "mono"))
        decoder.decode(np.frombuffer(rng.randbytes(400), "<u4").copy())
        decoder.decode(*np.frombuffer(rng.randbytes(800), "<u4").reshape(2, -1).copy())
        with contextlib.suppress(InputError):
            decode_legacy(damaged(legacy, rng), rng.random() < 0.5)
        stream, forwarded = PacketStream(), ForwardedStream(1000, 4096)
        conditioner = Conditioner(SMALL, FilterSettings(always_denoise=rng.random() < 0.5), Budget(200, 5000))
        for fields in packets[: rng.randint(1, len(packets))]:
            payload = damaged(fields["events"].tobytes(), rng)
            fields = fields | {"encoding": encoding, "events": np.frombuffer(payload, np.uint8, len(payload) // 8 * 8)}
            data = serialise(topics.EVENTS.type, fields)
            with contextlib.suppress(InputError):
                packet = deserialise(topics.EVENTS.type, damaged(data, rng) if rng.random() < 0.3 else data)
                decoded = stream.decode(packet, rng.choice((None, conditioner.thinner.since, 1 << 40)))
                assert len(decoded.events.inside(decoded.size)) == len(decoded.events)
                conditioner.runs(decoded.events)
                forwarded.forward(packet)

    return case


def _file_case(folder, sound, read):
    """`sound` maps a file's name to its bytes."""

    def case(rng):
        name = rng.choice(sorted(sound))
        (folder / name).write_bytes(damaged(sound[name], rng))
        read(folder / name)

    return case


def recordings(folder):
    t, x, y, p = (column.astype(np.int64) for column in EVENTS.columns)
    with contextlib.closing(SensorBagWriter(folder / "bag", SMALL, int(t[0]))) as bag:
        bag.add(EVENTS)
        bag.add(Imu(int(t[-1]), (0, 0, 0), (0, 0, 9.8)))
    np.save(table := io.BytesIO(), np.stack([t, x, y, p], 1))
    evt2 = np.stack([8 << 28 | t >> 6, p << 28 | (t & 63) << 22 | x << 11 | y], 1).astype("<u4")
    sound = {
        "3.raw": b"% evt 3.0\n% geometry 128x128\n% end\n" + Evt3Encoder().encode(EVENTS).tobytes(),
        "2.raw": b"% format EVT2;height=128;width=128\n% end\n" + evt2.tobytes(),
        "a.dat": b"% Version 2\n% Width 128\n% Height 128\n\x0c\x08"
        + np.stack([t, p << 28 | y << 14 | x], 1).astype("<u4").tobytes(),
        "a.aedat": b"#!AER-DAT2.0\r\n# AEChip: DVS128\r\n"
        + np.stack([y << 8 | x << 1 | p, t], 1).astype(">u4").tobytes(),
        "b.aedat": b"#!AER-DAT3.1\r\n#!END-HEADER\r\n"
        + b"".join(
            struct.pack("<hh6i", kind, 1, size, 4, 0, *[len(t) * 8 // size] * 3)
            + np.stack([x << 17 | y << 2 | p << 1 | 1, t], 1).astype("<u4").tobytes()
            for kind, size in ((1, 8), (0, 8), (2, 2400), (3, 40))
        ),
        "a.csv": b"t_us,x,y,p\n" + b"".join(b"%d,%d,%d,%d\n" % row for row in zip(t, x, y, p, strict=True)),
        "a.npy": table.getvalue(),
        "a.npz": saved(folder / "a.npz", EVENTS).read_bytes(),
        "a.mcap": next((folder / "bag").glob("*.mcap")).read_bytes(),
    }
    sound["a.csv.gz"] = gzip.compress(sound["a.csv"], mtime=0)
    with contextlib.suppress(ImportError):
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table({"t_us": t, "x": x, "y": y, "p": p}), folder / "a.parquet")
        sound["a.parquet"] = (folder / "a.parquet").read_bytes()
    samples = (ROOT.parent / "shared/data/cases/formats").glob("*")  # More formats, where that data is present.
    sound |= {path.name: path.read_bytes() for path in samples if path.stat().st_size < 300_000}
    return _file_case(folder, sound, lambda path: list(open_recording(path).read()))


def labels(folder):
    line = {"label": "wall", "shape_type": "line", "points": [[1, 2], [30.5, 40]]}
    record = {
        "filename": "a.png",
        "width": 128,
        "height": 128,
        "junctions": [[1, 2], [30, 40]],
        "junctions_semantic": [1, 2],
        "edges_positive": [[0, 1]],
        "edges_semantic": [1],
    }
    sound = {
        "a.csv": b"class,startTime_usec,endTime_usec\n1,1000,2000\n3,2500,4000\n",
        "b.csv": b"label;start (s);end (s)\narm roll;0,5;1,5\nother;0:02;0:03\n",
        "labelme.json": json.dumps({"shapes": [line, line], "imageWidth": 128, "imageHeight": 128}).encode(),
        "lines.json": json.dumps({"a.npz": [{"kind": "wall", "from": [1, 2], "to": [30, 40]}]}).encode(),
        "index.json": json.dumps([record]).encode(),
    }

    def read(path):
        if path.suffix == ".csv":
            read_labels(path, lambda warning: None)
        for label in read_index(path).values() if path.suffix == ".json" else ():
            assert np.isfinite(label.on(SMALL).lines).all()

    return _file_case(folder, sound, read)


def models(folder):
    ModelFile("gestures", ["none"], {}, {}, {}, {}, {"w": np.ones(3)}, {"network": b"graph"}).save(folder / "small")
    whole_file = _file_case(folder, {"a.evmodel": (folder / "small").read_bytes()}, ModelFile.load)

    def members_of(path):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    small, shipped = members_of(folder / "small"), members_of(SHIPPED_MODEL)

    def case(rng):
        """Damage within a sound archive gets past its checksums. Few cases use a real model, which is slow to run."""
        if (choice := rng.random()) < 0.3:
            return whole_file(rng)
        members, name = (shipped, "model.json") if choice > 0.99 else (small, rng.choice(sorted(small)))
        with zipfile.ZipFile(folder / "b.evmodel", "w") as archive:
            for own, data in members.items():
                archive.writestr(own, damaged(data, rng) if own == name else data)
        return load_model(str(folder / "b.evmodel")) if members is shipped else ModelFile.load(folder / "b.evmodel")

    return case


def fdilink(folder):
    sound = struct.pack("<12fq", *range(12), 5)

    def case(rng):
        """However damaged a stream was, the parser finds the frames that follow."""
        payloads = (damaged(sound, rng)[:255], rng.randbytes(48), rng.randbytes(56))
        data = damaged(b"".join(fdilink_frame(rng.choice((0x40, 0x41, 7)), own) for own in payloads), rng)
        parser, cut = FdiLinkParser(), rng.randint(0, len(data))
        parser.feed(data[:cut]), parser.feed(data[cut:])
        assert parser.feed(fdilink_frame(0x40, sound) * 6)[-1].t == 5

    return case


def settings(folder):
    sound = {
        path.name: path.read_bytes() for path in (ROOT / "config").glob("**/*.yaml") if "recipes" not in path.parts
    }
    sound |= {
        f"lens{number}": calibration_file(folder / "lens", SMALL, model).read_bytes()
        for number, model in enumerate(("plumb_bob", "equidistant"))
    }

    def read(path):
        with contextlib.redirect_stderr(io.StringIO()):
            resolved(str(path)) if path.suffix else read_calibration(path)

    return _file_case(folder, sound, read)


PARSERS = {parser.__name__: parser for parser in (codecs, recordings, labels, models, fdilink, settings)}


def run_case(case, seed):
    with contextlib.suppress(InputError):
        case(random.Random(seed))


def cpu_seconds():
    return sum(os.times()[:4])  # With those of the child processes that have ended.


def main(parser, seconds, first_seed=0):
    faults, stops = set(), []
    faulthandler.enable()
    faulthandler.register(signal.SIGVTALRM, chain=True)  # A case that hangs shows where, and ends the run.
    signal.signal(signal.SIGTERM, lambda *_: stops.append(True))
    with tempfile.TemporaryDirectory() as folder:
        case, start = PARSERS[parser](Path(folder)), cpu_seconds()
        for count, seed in enumerate(itertools.count(int(first_seed)), 1):
            began = cpu_seconds()
            signal.setitimer(signal.ITIMER_VIRTUAL, 60)
            try:
                run_case(case, seed)
            except Exception as error:
                if (place := str(traceback.extract_tb(error.__traceback__)[-1])) not in faults:
                    print(f"seed {seed}: {traceback.format_exc(-3)}", flush=True)
                faults.add(place)
            if (now := cpu_seconds()) - began > 3:
                print(f"seed {seed} took {now - began:.0f} s", flush=True)
            if stops or now - start > float(seconds):
                print(f"{parser}: {count} cases, {now - start:.0f} s of CPU, {len(faults)} faults")
                break
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
