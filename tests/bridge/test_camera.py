"""Cameras at the library's boundary: only listing and opening a USB device are stood in for."""

import inspect
import time
from dataclasses import fields
from types import SimpleNamespace

import numpy as np
import pytest

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.camera import Camera, CameraSource, find_camera
from evstream.codecs.evt3 import Evt3Decoder
from evstream.codecs.evt3_encoder import Evt3Encoder, Piece
from evstream.errors import InputError
from evstream.events import Size
from evstream.samples import Frame, Illuminance, Imu, Mounting
from support import assert_same, cut_anywhere, eventually, random_events

drivers = pytest.importorskip("neuromorphic_drivers", reason="needs the 'devices' extra")
Name = drivers.Name


class Device:
    """Yields its packets, and is then unplugged until the test plugs it in again."""

    has_light = True

    def __init__(self, name, packets, unplug):
        self.module = getattr(drivers, name.name.lower())
        self.properties, self.packets, self.unplug = self.module.Properties, packets, unplug

    def __iter__(self):
        yield drivers.status.RawStatus(time.time(), None), None
        yield from self.packets
        self.unplug()
        raise RuntimeError("no such device")

    def illuminance(self):
        if not self.has_light:
            raise RuntimeError("Illuminance")
        return 8546.7

    def biases_bounds(self):
        return self.module.BiasesBounds(
            **{own.name: self.module.Bounds(-30, 30) for own in fields(self.module.BiasesBounds)}
        )

    def close(self):
        pass


@pytest.fixture
def plug_in(monkeypatch):
    opened = []

    def plug(*names, packets=(), error=None):
        listed = [
            drivers.ListedDevice(name, drivers.Connection.USB_SUPER, "1:1", f"S{index}", error)
            for index, name in enumerate(names)
        ]
        monkeypatch.setattr(drivers, "list_devices", lambda: listed)
        signature = inspect.signature(real_open)

        def open_device(**arguments):
            opened.append(signature.bind(**arguments).arguments)
            assert arguments["configuration"].serialize()
            return Device(names[0], packets, listed.clear)

        monkeypatch.setattr(drivers, "open", open_device)
        return opened

    real_open = drivers.open
    return plug


@pytest.mark.parametrize("has_light", [True, False])
def test_an_evk4s_bytes_are_forwarded_untouched_and_it_is_retried(has_light, plug_in, sink, start, monkeypatch):
    monkeypatch.setattr(Device, "has_light", has_light)
    words = Evt3Encoder().encode(random_events(5000, Size(1280, 720)))
    rings = (
        drivers.status.RawRingStatus(time.time(), 0, 1, False, [0] if index == 3 else None, 0) for index in range(9)
    )
    packets = [
        (drivers.status.RawStatus(time.time(), ring), part.tobytes())
        for ring, part in zip(rings, cut_anywhere(words, 8), strict=True)
    ]
    opened = plug_in(Name.PROPHESEE_EVK4, packets=packets)
    camera = start(Camera(sink, BridgeParameters(biases="diff_on=20, fo=-3", rate_limit=2e7)))
    eventually(lambda: "no such device" in camera.problem)
    eventually(lambda: "no event camera" in camera.problem)
    sent = np.concatenate([piece.words for piece in sink.of(Piece)])
    assert len(sent) > 0.9 * len(words) and (sent == words[: len(sent)]).all() and sink.skips == 1
    configuration = opened[-1]["configuration"]
    assert opened[-1]["raw"] and (
        configuration.biases.diff_on,
        configuration.biases.fo,
        configuration.rate_limiter.maximum_events_per_period,
    ) == (20, -3, 4000)
    assert [own.lux for own in sink.of(Illuminance)[:1]] == ([pytest.approx(100)] if has_light else [])
    plug_in(Name.PROPHESEE_EVK4)
    eventually(lambda: sink.sizes == [Size(1280, 720)] * 2)


def test_a_davis_gives_events_imu_and_frames(plug_in, sink, start):
    events = random_events(300, Size(346, 260))
    axes = [f"{sensor}_{axis}" for sensor in ("accelerometer", "gyroscope") for axis in "xyz"]
    packet = SimpleNamespace(**dict.fromkeys(drivers.Davis346Packet.__annotations__))
    packet.polarity_events = np.rec.fromarrays([*events.columns[:3], events.p > 0], names="t,x,y,on")
    packet.imu_events = np.rec.fromarrays([[50], *[[float(value)] for value in range(6)]], names=["t", *axes])
    packet.frames = [
        SimpleNamespace(
            start_t=1, exposure_start_t=10, exposure_end_t=30, t=90, pixels=np.full((260, 346), 0x8000, np.uint16)
        )
    ]
    plug_in(
        Name.INIVATION_DAVIS346,
        packets=[
            (
                drivers.status.Status(time.time(), drivers.status.RingStatus(time.time(), 0, 1, False, 100_000, 0)),
                packet,
            )
        ],
    )
    camera = start(Camera(sink, BridgeParameters()))
    eventually(lambda: "no event camera" in camera.problem)
    assert_same(
        Evt3Decoder(Size(346, 260)).decode(np.concatenate([piece.words for piece in sink.of(Piece)]))[0], events
    )
    assert sink.of(Imu) == [Imu(50, (3, 4, 5), (0, 1, 2))] and len(sink.of(Mounting)) == 1
    assert (sink.of(Frame)[0].t, sink.of(Frame)[0].data[0]) == (20, 128)


@pytest.mark.parametrize(
    ("names", "error", "settings", "words"),
    [
        ((), None, {}, "no event camera"),
        (
            (Name.PROPHESEE_EVK4, Name.INIVATION_DVXPLORER),
            None,
            {},
            "serial_number to one of: Prophesee EVK4 S0, iniVation DVXplorer S1",
        ),
        ((Name.PROPHESEE_EVK4,), "access denied", {}, "udev"),
        ((Name.PROPHESEE_EVK4,), "Resource busy", {}, "Resource busy$"),
        ((Name.PROPHESEE_EVK4,), None, {"biases": "diff_on=31"}, "diff_on takes -30 to 30, not 31; its default is 0"),
        ((Name.INIVATION_DVXPLORER,), None, {"biases": "log=2"}, "log takes 0 to 1"),
        ((Name.INIVATION_DVXPLORER,), None, {"biases": "diff_on=1"}, "it has: amp"),
        ((Name.INIVATION_DAVIS346,), None, {"rate_limit": 1e6}, "no rate limiter"),
    ],
)
def test_what_is_wrong_is_said(names, error, settings, words, plug_in):
    plug_in(*names, error=error)
    with pytest.raises(InputError, match=words):
        CameraSource(BridgeParameters(**settings)).check()


@pytest.mark.parametrize("name", Name)
def test_every_camera_of_the_library_gets_its_own_configuration(name, plug_in):
    plug_in(name)
    assert find_camera(BridgeParameters(serial_number="S0"))[1].type() == name.name.lower()


def test_missing_permission_names_the_udev_rules(monkeypatch):
    def denied():
        raise RuntimeError("Access denied (insufficient permissions)")

    monkeypatch.setattr(drivers, "list_devices", denied)
    with pytest.raises(InputError, match="install-udev-rules"):
        find_camera(BridgeParameters())


def test_a_dvxplorer_is_read_out_at_a_variable_high_rate(plug_in):
    plug_in(Name.INIVATION_DVXPLORER)
    configuration = find_camera(BridgeParameters(biases="log=1"))[1]
    assert configuration.readout_frames_per_second.name == "VARIABLE5000" and configuration.biases.log is True
    assert configuration.serialize()
