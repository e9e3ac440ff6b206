import re
import struct
from contextlib import closing

import cv2
import numpy as np
import pytest
from rosbags import rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from evstream.codecs.evt3_encoder import Evt3Encoder
from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.messages import topics
from evstream.messages.serialisation import serialise, typestore
from evstream.recordings import open_recording
from evstream.recordings.bag_writer import BagWriter, SensorBagWriter
from evstream.samples import Device, Frame, Illuminance, Imu, Mounting
from support import SMALL, VGA, assert_same, packet_fields, random_events, read_all, saved

EVENTS = random_events(400, SMALL, start=1_000_000)
ROWS = list(zip(*(column.tolist() for column in EVENTS.columns), strict=True))


def lines(form, rows=ROWS):
    return "".join(
        form.format(t=t, s=t / 1e6, ns=t * 1000 + 17 * 10**17, x=x, y=y, p=p, sign=2 * p - 1) for t, x, y, p in rows
    )


TEXTS = {
    "plain": lines("{t},{x},{y},{p}\n"),
    "seconds": lines("{s:.9f} {x} {y} {p}\n"),
    "metavision": "%geometry:128,128\n" + lines("{x},{y},{p},{t}\n"),
    "size first": "128 128\n" + lines("{s:.6f}\t{x}\t{y}\t{sign}\n"),
    "spreadsheet": "\ufeffMy recording;;;\r\n\r\nX;Y;Time (s);Polarity\r\n"
    + lines("{x};{y};{s:.6f};{p}\r\n").replace(".", ",")
    + ";;;\r\n",
    "quoted, with an index": "n,timestamp_ns,x,y,p\n" + lines('"0","{ns}","{x}","{y}","{p}"\n\n'),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_people_save_it(name, tmp_path):
    (tmp_path / "a.csv").write_bytes(TEXTS[name].encode())
    assert open_recording(tmp_path / "a.csv").size == SMALL
    assert_same(read_all(tmp_path / "a.csv"), EVENTS, from_first=True)


@pytest.mark.parametrize("before", [0, 5])
def test_a_bad_row_is_named(before, tmp_path):
    (tmp_path / "a.txt").write_text(
        lines("{t} {x} {y} {p}\n", ROWS[:before]) + "1 2 oops 1\n" + lines("{t} {x} {y} {p}\n")
    )
    with pytest.raises(InputError, match=f"line {before + 1}"):
        read_all(tmp_path / "a.txt")


@pytest.mark.parametrize("form", ["records", "table", "columns", "compressed"])
def test_numpy_files(form, tmp_path):
    path = tmp_path / ("a.npz" if form == "compressed" else "a.npy")
    t, x, y, p = EVENTS.columns
    if form == "compressed":
        np.savez_compressed(path, T=t / 1e6, x=x.astype(int), y=y, pol=2 * p.astype(int) - 1)
    else:
        np.save(
            path,
            {
                "records": np.rec.fromarrays([x, y, t, p > 0], names="x,y,t,p"),
                "table": np.stack([x, y, t, p], 1),
                "columns": np.stack([t, x, y, p]).T,
            }[form],
        )
    assert_same(read_all(path), EVENTS)


def test_dvs128_in_aedat_2_follows_jaer(tmp_path):
    # jAER flips x and the polarity, and counts y from the bottom.
    (tmp_path / "a.aedat").write_bytes(
        b"#!AER-DAT2.0\r\n" + struct.pack(">6I", 3 << 8 | 5 << 1, 10, 1 << 15, 11, 127 << 8 | 127 << 1 | 1, 12)
    )
    assert_same(read_all(tmp_path / "a.aedat"), Events.of([10, 12], [122, 0], [124, 0], [1, 0]))


def test_a_davis_in_aedat_2_counts_columns_from_the_right(tmp_path):
    records = struct.pack(">4I", 3 << 22 | 5 << 12 | 1 << 11, 10, 259 << 22 | 345 << 12, 12)
    (tmp_path / "a.aedat").write_bytes(b"#!AER-DAT2.0\r\n# AEChip: Davis346\r\n" + records)
    assert_same(read_all(tmp_path / "a.aedat"), Events.of([10, 12], [340, 0], [256, 0], [1, 0]))


def test_metavision_hdf5(tmp_path):
    h5py = pytest.importorskip("h5py", reason="needs the 'formats' extra")
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["CD/events"], file.attrs["geometry"] = (np.rec.fromarrays(EVENTS.columns, names="t,x,y,p"), "640x480")
        file["EXT_TRIGGER/events"] = np.rec.fromarrays([[1], [1_000_500], [2]], names="p,t,id")
    recording = open_recording(tmp_path / "a.hdf5")
    assert recording.size == VGA and next(recording.read()) == (1_000_500, 2, True)
    assert_same(read_all(tmp_path / "a.hdf5"), EVENTS)


def write_bag(path, names, storage=rosbag2.StoragePlugin.SQLITE3, compression=None, packets=None):
    writer = rosbag2.Writer(path, version=9, storage_plugin=storage)
    if compression:
        writer.set_compression(compression, rosbag2.CompressionFormat.ZSTD)
    with writer:
        for name in names:
            connection = writer.add_connection(name, topics.EVENTS.type, typestore=typestore())
            for packet in packets or packet_fields(EVENTS, SMALL):
                writer.write(connection, packet["seq"], serialise(topics.EVENTS.type, packet))
    return path


@pytest.mark.parametrize("compression", [rosbag2.CompressionMode.FILE, rosbag2.CompressionMode.MESSAGE])
def test_compressed_bags(compression, tmp_path):
    assert_same(read_all(write_bag(tmp_path / "bag", ["/events"], compression=compression)), EVENTS)


def test_a_split_bag_without_metadata_and_a_lone_file(tmp_path):
    packets = packet_fields(EVENTS, SMALL)
    (tmp_path / "bag").mkdir()
    for number, part in ((2, packets[:9]), (10, packets[9:])):
        write_bag(tmp_path / str(number), ["/events"], packets=part)
        (tmp_path / f"{number}/{number}.db3").rename(tmp_path / f"bag/bag_{number}.db3")
    assert_same(read_all(tmp_path / "bag"), EVENTS)
    assert_same(first := read_all(tmp_path / "bag/bag_2.db3"), EVENTS[: len(first)])


@pytest.mark.parametrize("storage", list(rosbag2.StoragePlugin))
def test_a_topic_of_an_unknown_type_does_not_matter(storage, tmp_path):
    with rosbag2.Writer(tmp_path / "bag", version=9, storage_plugin=storage) as writer:
        other = writer.add_connection(
            "/feedback", "nav/action/Go_FeedbackMessage", msgdef="", rihs01="RIHS01_" + "0" * 64
        )
        writer.write(other, 0, b"\0\1\0\0")
        connection = writer.add_connection("/events", topics.EVENTS.type, typestore=typestore())
        for packet in packet_fields(EVENTS, SMALL):
            writer.write(connection, packet["seq"], serialise(topics.EVENTS.type, packet))
    (file,) = (tmp_path / "bag").glob("bag*")
    data = file.read_bytes()
    file.write_bytes(changed := re.sub(b"(?s)(FeedbackMessage.{0,4})ros2(msg|idl)", rb"\1unknown", data))
    assert changed != data
    assert_same(read_all(tmp_path / "bag"), EVENTS)


def test_a_bag_takes_another_size(tmp_path):
    recording = open_recording(write_bag(tmp_path / "bag", ["/events"]), size=VGA)
    assert recording.size == VGA and sum(map(len, recording.events())) == len(EVENTS)


def test_a_bag_with_two_cameras_asks_which(tmp_path):
    path = write_bag(tmp_path / "bag", ["/left/events", "/right/events"], rosbag2.StoragePlugin.MCAP)
    with pytest.raises(InputError, match="/left/events, /right/events"):
        open_recording(path)
    assert_same(read_all(path, "right/events"), EVENTS)


@pytest.mark.parametrize(("package", "frame"), [("dvs_msgs", ""), ("prophesee_event_msgs", "camera")])
def test_legacy_arrays_in_a_ros_2_bag(package, frame, tmp_path):
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(
        get_types_from_msg("uint16 x\nuint16 y\nbuiltin_interfaces/Time ts\nbool polarity", f"{package}/msg/Event")
    )
    store.register(
        get_types_from_msg(
            "std_msgs/Header header\nuint32 height\nuint32 width\nEvent[] events", kind := f"{package}/msg/EventArray"
        )
    )
    time, event = store.types["builtin_interfaces/msg/Time"], store.types[f"{package}/msg/Event"]
    with rosbag2.Writer(tmp_path / "bag", version=9) as writer:
        connection = writer.add_connection("/dvs/events", kind, typestore=store)
        for index, rows in enumerate((ROWS[:1], [], ROWS[1:])):
            events = [event(x, y, time(t // 10**6, t % 10**6 * 1000), bool(p)) for t, x, y, p in rows]
            writer.write(
                connection,
                index,
                store.serialize_cdr(
                    store.types[kind](store.types["std_msgs/msg/Header"](time(0, 0), frame), 128, 128, events), kind
                ),
            )
    assert_same(read_all(tmp_path / "bag"), EVENTS)


def test_every_sensor_comes_back_from_a_bag_on_the_events_clock(tmp_path):
    pose = np.array([[0, -1, 0, 0.1], [0, 0, -1, 0.2], [1, 0, 0, 0.3], [0, 0, 0, 1]])
    imu, lux = Imu(1_050_000, (1, 2, 3), (4, 5, 6)), Illuminance(1_060_000, 77.0)
    with closing(SensorBagWriter(tmp_path / "bag", SMALL, 1_000_000)) as bag:
        for sample in (
            Mounting(0, Device.IMU, pose),
            EVENTS[:200],
            imu,
            lux,
            Frame.of(1_070_000, np.ones((2, 3, 3), np.uint8), "rgb8"),
            EVENTS[200:],
        ):
            bag.add(sample)
    samples = {type(sample): sample for sample in open_recording(tmp_path / "bag").read()}
    assert (samples[Imu], samples[Illuminance], samples[Frame].t, samples[Frame].size) == (
        imu,
        lux,
        1_070_000,
        Size(3, 2),
    )
    np.testing.assert_allclose(samples[Mounting].pose, pose, atol=1e-9)


def test_a_bag_that_was_never_closed_keeps_what_was_flushed(tmp_path):
    bag = BagWriter(tmp_path / "bag")
    for packet in packet_fields(EVENTS, SMALL):
        bag.write(topics.EVENTS, packet, 0)
    bag.flush()
    assert_same(read_all(tmp_path / "bag"), EVENTS)
    bag.close()


def test_an_ev_layout_session_names_what_it_does_not_understand(tmp_path):
    saved(tmp_path / "raw_events/events.npz", EVENTS)
    for folder in ("imu", "images"):
        (tmp_path / folder).mkdir()
    (tmp_path / "imu/1.csv").write_text("Timestamp,gyro_x,gyro_y,gyro_z,acc_x,acc_y,acc_z\n1.05,1,2,3,4,5,6\n")
    (tmp_path / "imu/2.csv").write_text("1,2,3\n")
    (tmp_path / "illumination.txt").write_text("250 lux\n")
    for number in (1, 2):
        cv2.imwrite(str(tmp_path / f"images/{number}.png"), np.zeros((4, 4), np.uint8))
    recording = open_recording(tmp_path)
    assert [sample for sample in recording.read() if not isinstance(sample, Events)] == [
        Illuminance(EVENTS.t[0], 250),
        Imu(1_050_000, (1, 2, 3), (4, 5, 6)),
    ]
    assert len(recording.warnings) == 2 and "2.csv" in str(recording.warnings) and "images/" in str(recording.warnings)


@pytest.mark.parametrize(
    ("events", "size", "words"),
    [
        (EVENTS, Size(5000, 10), "sides are 1 to 2048"),
        (Events.of([0, 2**50], [0, 0], [0, 0], [0, 0]), SMALL, "more than an hour"),
        (random_events(9000, SMALL, 10**7)[np.random.default_rng(0).permutation(9000)], SMALL, "not in time order"),
        (Events.allocate(), SMALL, "no events"),
    ],
)
def test_limits(events, size, words, tmp_path):
    with pytest.raises(InputError, match=words):
        read_all(saved(tmp_path / "a.npz", events, size))


HEADERS = {
    "a.raw": b"% evt 3.0\n% end\n",
    "b.raw": b"% evt 2.0\n",
    "c.raw": b"% evt 2.1\n% geometry 64x64\n",
    "a.dat": b"% Version 2\n\x00\x08",
    "a.aedat": b"#!AER-DAT2.0\n# AEChip: Davis346\n",
    "b.aedat": b"#!AER-DAT3.1\r\n#!END-HEADER\r\n",
    "a.mcap": b"\x89MCAP0\r\n",
    "a.bag": b"#ROSBAG V2.0\n",
    "a.npy": b"\x93NUMPY\x01\x00",
    "a.csv": b"t,x,y,p\n",
    **{f"a.{suffix}": b"" for suffix in ("npz", "db3", "h5", "aedat4", "txt", "mp4", "bin", "zip", "gz")},
    "a.es": b"Event Stream\x02\x00\x00\x01\x40\x00\x40\x00",
    "a.mat": b"MATLAB 5.0".ljust(124) + b"\x00\x01IM",
    "a.feather": b"ARROW1\x00\x00",
    "a.parquet": b"PAR1",
}


@pytest.mark.parametrize("name", HEADERS)
def test_random_bytes_give_events_on_the_sensor_or_one_line(name, tmp_path):
    for seed in range(12):
        (path := tmp_path / name).write_bytes(HEADERS[name] * (seed > 1) + np.random.default_rng(seed).bytes(seed**3))
        try:
            events = read_all(path)
            assert len(events.inside(open_recording(path).size)) == len(events)
        except InputError as error:
            assert str(path) in str(error) and "\n" not in str(error)


def test_raw_bytes_are_forwarded_untouched(tmp_path):
    payload = np.insert(Evt3Encoder().encode(EVENTS), 9, 0xE014).tobytes()
    (tmp_path / "a.raw").write_bytes(b"% format EVT3;height=128;width=128\n% end\n" + payload)
    assert (
        b"".join(piece.words.tobytes() for piece in open_recording(tmp_path / "a.raw").readings(1000, 4096)) == payload
    )
