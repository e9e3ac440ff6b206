"""Cameras' own formats, written here from their bit layouts."""

import math
import struct

import numpy as np
import pytest

from evstream.events import Events, Size
from evstream.isolated import aedat4_streams
from evstream.recordings import open_recording
from evstream.samples import Frame, Imu
from support import VGA, assert_same, random_events, read_all

DAVIS346 = Size(346, 260)


def aedat2(path, header, addresses, times):
    path.write_bytes(b"#!AER-DAT2.0\r\n" + header + np.stack([addresses, times], 1).astype(">u4").tobytes())
    return path


@pytest.mark.parametrize(
    ("header", "size", "shifts", "is_mirrored"),
    [
        (b"# AEChip: eu.seebetter.ini.chips.davis.DVS240\r\n", Size(240, 180), (12, 22, 11), True),
        (b"# created by v2e\r\n", DAVIS346, (12, 22, 11), True),
        (b"# created by v2e\r\n", VGA, (1, 11, 0), True),
        (b"# AEChip: DAVI346\r\n# End of ASCII Header\r\n", DAVIS346, (12, 22, 11), False),
    ],
)
def test_aedat_2_from_other_writers(header, size, shifts, is_mirrored, tmp_path):
    events = random_events(500, size)
    t, x, y, p = (column.astype(int) for column in events.columns)
    fields = size.width - 1 - x if is_mirrored else x, size.height - 1 - y, p
    path = aedat2(
        tmp_path / "a.aedat2", header, sum(own << shift for own, shift in zip(fields, shifts, strict=True)), t
    )
    assert open_recording(path).size == size
    assert_same(read_all(path), events)


def test_an_imu_sample_in_aedat_2_may_span_two_chunks(tmp_path):
    words = [
        1 << 31 | code << 28 | (value & 0xFFFF) << 12 | 3 << 10
        for code, value in enumerate((0, -8192, 0, 9, 0, 0, 16384))
    ]
    addresses = [0] * 65533 + words + [0] * 9
    header = b'# AEChip: DAVIS240C\r\n# <entry key="IMU.AccelScale" value="ImuAccelScaleG4"/>\r\n'
    recording = open_recording(aedat2(tmp_path / "a.aedat", header, addresses, np.full(len(addresses), 7)))
    (imu,) = (sample for sample in recording.read() if isinstance(sample, Imu))
    assert (*imu.acceleration, *imu.angular_velocity) == pytest.approx((0, -9.80665, 0, 0, 0, math.radians(500)))
    assert "1000" in str(recording.assumptions) and not recording.warnings


@pytest.mark.parametrize("upper_first", [False, True])
def test_the_word_order_of_evt_2_1_is_told_from_its_time_words(upper_first, tmp_path):
    words = np.array([(0, 8 << 28 | 2), (1 << 31 | 1, 1 << 28 | 5 << 22 | 32 << 11 | 9), (0, 8 << 28 | 3)], "<u4")
    (tmp_path / "a.raw").write_bytes(
        b"% evt 2.1\n% geometry 320x320\n% end\n" + words[:, :: -1 if upper_first else 1].tobytes()
    )
    assert_same(read_all(tmp_path / "a.raw"), Events.of([133, 133], [32, 63], [9, 9], [1, 1]))


def test_a_stereo_aedat_4_gives_one_cameras_sensors(tmp_path, monkeypatch):
    """The library only reads, so its decoder is replaced."""
    kinds = dict(enumerate(["events", "frame"] * 2))
    nodes = "".join(
        f'<node name="{key}"><node name="info"><attr key="source">DAVIS_{"AB"[key // 2]}</attr></node></node>'
        for key in kinds
    )
    header = f'<dv version="2.0"><node name="outInfo">{nodes}</node></dv>'.encode()
    (path := tmp_path / "a.aedat4").write_bytes(b"#!AER-DAT4.0\r\n" + struct.pack("<I", len(header)) + header)

    def isolated(reader, _):
        if reader is aedat4_streams:
            yield from ((key, {"type": kind, "width": 9, "height": 9}) for key, kind in kinds.items())
            return
        for key in (0, 2):
            yield {"stream_id": key, "events": np.rec.fromrecords([(5, key, 1, True)], names="t,x,y,on")}
            yield {"stream_id": key + 1, "frame": {"t": key, "pixels": np.zeros((2, 3), np.uint16)}}

    monkeypatch.setattr("evstream.recordings.aedat.isolated", isolated)
    for topic, key in (("", 0), ("DAVIS_B", 2)):
        events, frame = open_recording(path, topic).read()
        assert isinstance(frame, Frame) and (events.x[0], frame.t, frame.encoding, frame.step) == (
            key,
            key,
            "mono16",
            6,
        )


def test_n_mnist_has_records_that_only_move_the_clock(tmp_path):
    (tmp_path / "a.bin").write_bytes(bytes([3, 4, 128, 1, 0, 0, 240, 0, 0, 0, 33, 33, 1, 0, 2]))
    assert_same(read_all(tmp_path / "a.bin"), Events.of([256, 65538 + 8192], [3, 33], [4, 33], [1, 0]))


@pytest.mark.parametrize(
    ("kind", "body", "times"),
    [
        (1, [5 << 1 | 1, 44, 1, 0, 0, 255, 254, 2 << 1, 1, 0, 239, 0], [5, 134]),
        (2, [5 << 2 | 2, 44, 1, 0, 0, 254, 1 << 2 | 1, 9, 0, 9, 0, 2 << 2, 1, 0, 239, 0], [5, 134]),
    ],
)
def test_event_stream_counts_rows_from_the_bottom(kind, body, times, tmp_path):
    (tmp_path / "a.es").write_bytes(b"Event Stream\x02\0\0" + struct.pack("<BHH", kind, 304, 240) + bytes(body))
    assert_same(read_all(tmp_path / "a.es"), Events.of(times, [300, 1], [239, 0], [1, 0]))
