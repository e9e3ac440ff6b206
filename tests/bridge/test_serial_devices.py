"""The N100 and the light meters, against pseudo-terminals and files."""

import os
import struct
import threading
import tty

import numpy as np
import pytest

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.fdilink import FdiLinkParser, reflected_crc
from evbridge_ros.sources.light_meters import IioMeter, ModbusMeter, with_modbus_crc
from evbridge_ros.sources.serial_imu import SerialImu
from evstream.geometry.frames import turn
from evstream.samples import Illuminance, Imu
from support import cut_anywhere, eventually, fdilink_frame, shared

pytest.importorskip("serial", reason="needs the 'devices' extra")


def imu_frame(t):
    return fdilink_frame(0x40, struct.pack("<12fq", 1, 2, 3, 0, 0, -9.75, *[0] * 6, t))


def plug_in(link):
    master, slave = os.openpty()
    tty.setraw(slave)
    link.unlink(missing_ok=True)
    link.symlink_to(os.ttyname(slave))
    os.close(slave)
    return master


def test_checksums_have_their_published_values():
    assert reflected_crc(b"123456789", 0x8C, 0) == 0xA1
    assert with_modbus_crc(bytes.fromhex("010300060001")).hex() == "010300060001640b"


def test_captured_frames_put_gravity_on_the_worlds_z_axis():
    _, sample = FdiLinkParser().feed(shared("recordings/serial/fdilink_captured.bin").read_bytes() * 2)
    assert sample.t == 651487534 and sample.angular_velocity == pytest.approx((-0.0021, -0.0019, 0.0028), abs=1e-4)
    *axis, w = sample.orientation
    assert turn(*np.array(axis) / np.linalg.norm(axis) * 2 * np.arccos(w)) @ sample.acceleration == pytest.approx(
        (0, 0, 9.81), abs=0.06
    )


@pytest.mark.parametrize("seed", range(5))
def test_frames_are_found_among_noise_and_unknown_types(seed):
    rng, parser = np.random.default_rng(seed), FdiLinkParser()
    stream = b"".join(
        rng.bytes(rng.integers(40)) + b"\xfc\xfd" + fdilink_frame(0x50, rng.bytes(9)) + imu_frame(t) for t in range(30)
    ) + bytes(300)
    samples = [sample for part in cut_anywhere(stream, 100, seed) for sample in parser.feed(part)]
    assert samples == [Imu(t, (1, -2, -3), (0, 0, 9.75)) for t in range(30)]


def test_the_imu_names_its_faults_and_recovers_from_unplugging(sink, start, tmp_path):
    imu = start(SerialImu(sink, str(port := tmp_path / "n100"), 921_600))
    eventually(lambda: "trying again" in imu.problem)
    master = plug_in(port)
    eventually(lambda: "silent" in imu.problem)
    eventually(lambda: os.write(master, bytes(20)) and "baud" in imu.problem)
    eventually(lambda: os.write(master, b"".join(imu_frame(2500 * step) for step in range(8))) and len(sink.sent) >= 8)
    assert np.diff([stamp for _, stamp in sink.sent[:8]]).min() >= 0 and not imu.problem
    os.close(master)
    eventually(lambda: "trying again" in imu.problem)
    master = plug_in(port)
    eventually(lambda: os.write(master, imu_frame(7)) and sink.sent[-1][0].t == 7)
    os.close(master)


def test_a_modbus_probe(sink, start, tmp_path):
    master, requests, replies = plug_in(tmp_path / "probe"), [], [b"\x01\x83\x02"]
    keep_open = os.open(tmp_path / "probe", os.O_RDWR)

    def answer():
        while not sink.sent:
            requests.append(os.read(master, 8))
            os.write(master, with_modbus_crc(replies[-1]))

    (probe := threading.Thread(target=answer, daemon=True)).start()
    meter = start(
        ModbusMeter(
            sink,
            BridgeParameters(
                light_meter="modbus", light_device=str(tmp_path / "probe"), modbus_register=2, modbus_scale=0.001
            ),
        )
    )
    eventually(lambda: "exception 2" in meter.problem)
    replies.append(b"\x01\x03\x04\x00\x01\x86\xa0")
    eventually(lambda: sink.sent and not probe.is_alive())
    assert sink.of(Illuminance)[0].lux == 100 and requests[0] == with_modbus_crc(bytes.fromhex("010300020002"))
    os.close(keep_open), os.close(master)


@pytest.mark.parametrize(
    "files",
    [
        {"in_illuminance0_input": "52.5"},
        {"in_illuminance_raw": "100", "in_illuminance_offset": "5", "in_illuminance_scale": "0.5"},
    ],
)
def test_an_iio_sensor(files, sink, start, tmp_path):
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    start(IioMeter(sink, BridgeParameters(light_device=str(tmp_path))))
    eventually(lambda: sink.sent)
    assert sink.of(Illuminance)[0].lux == 52.5
