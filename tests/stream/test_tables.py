"""Events in containers of arrays: their columns, time unit and size."""

import gzip
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest

from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.recordings import find_recordings, open_recording
from evstream.samples import Trigger
from support import SMALL, VGA, assert_same, evp, random_events, read_all


def sweeping_edge(seconds=2.0, count=20_000):
    """Each pixel that it passes fires a few times, a millisecond or so apart, as real ones do."""
    rng = np.random.default_rng(0)
    t = np.sort(rng.integers(0, seconds * 1e6, count // 4))
    x, y = (t * 256 // round(seconds * 1e6)) % 128, rng.integers(0, 128, len(t))
    bursts = (t[:, None] + rng.integers(300, 3000, (len(t), 4)).cumsum(1)).ravel()
    return Events.of(bursts, x.repeat(4), y.repeat(4), rng.integers(0, 2, len(bursts))).in_time_order()


EVENTS = sweeping_edge()
T, X, Y, P = (column.astype(np.int64) for column in EVENTS.columns)


def text(form, head="", count=3000):
    rows = zip(*(column[:count].tolist() for column in EVENTS.columns), strict=True)
    return head + "".join(
        form.format(t=t, s=t / 1e6, x=x, y=y, up=127 - y, p=p, on=bool(p), ns=t % 10**6 * 1000, whole=t // 10**6) + "\n"
        for t, x, y, p in rows
    )


def write(path, arrays, notes=None):
    """Into the container that the suffix names."""
    if path.suffix == ".npz":
        np.savez(path, **arrays, **notes or {})
    elif path.suffix == ".npy":
        np.save(path, *arrays.values())
    elif path.suffix == ".mat":
        pytest.importorskip("scipy.io").savemat(path, arrays, do_compression=True)
    elif path.suffix == ".h5":
        with pytest.importorskip("h5py", reason="needs the 'formats' extra").File(path, "w") as file:
            file.update(arrays)
            file.attrs.update(notes or {})
    elif path.suffix == ".csv":
        np.savetxt(path, np.stack(list(arrays.values()), 1), "%d", ",", header=",".join(arrays))
    else:
        table = pytest.importorskip("pyarrow", reason="needs the 'arrow' extra").table(arrays)
        module = pytest.importorskip(f"pyarrow{path.suffix}")
        (module.write_feather if path.suffix == ".feather" else module.write_table)(table, path)
    return path


LISTS = {"t": T, "x": X, "y": Y, "p": P}
LAYOUTS = {
    "tonic.npy": {"": np.stack([X, Y, P, T / 1000], 1)},
    "rows.npy": {"": np.stack([T / 1e6, X, Y, 2 * P - 1])},
    "openmv.npy": {"": np.stack([P, T // 10**6, T // 1000 % 1000, T % 1000, X, Y], 1).astype(np.uint16)},
    "vid2e.npz": {"x": X, "y": Y, "t": T * 1000 + T % 997, "p": 2 * P - 1},
    "n_imagenet.npz": {"event_data": np.rec.fromarrays([X, Y, T, P > 0], names="x,y,t,p")},
    "pairs.npz": {"xy": np.stack([X, Y], 1), "t_ms": T / 1000, "polarity": P},
    "by_column.npz": {"events": np.stack([T, X, Y, P]).T},
    "mvsec.h5": {
        "davis/left/events": np.stack([X, Y, T / 1e6 + 1.6e9, 2 * P - 1], 1),
        "davis/left/imu": np.random.default_rng(0).normal(size=(50, 6)),
        "davis/right/events": np.stack([Y, X, T / 1e6 + 1.6e9, P], 1),
    },
    "event_utils.h5": {"events/xs": X, "events/ys": Y, "events/ts": T / 1e6, "events/ps": P > 0},
    "v2e.h5": {"events": np.stack([T, X, Y, P], 1).astype(np.uint32), "frame": np.zeros((2, 9, 9))},
    "asl_dvs.mat": {"ts": T[:, None], "x": X[:, None], "y": Y[:, None], "pol": P[:, None]},
    "structure.mat": {"TD": {"ts": T, "x": X, "y": Y, "p": P}},
    "ev_layout.feather": LISTS,
    "numbered.feather": {"0": X, "1": Y, "2": P, "3": T},
    "dates.parquet": {"time": (T * 1000).astype("datetime64[ns]"), "x": X, "y": Y, "on": P > 0},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(name, tmp_path):
    assert_same(read_all(write(tmp_path / name, LAYOUTS[name])), EVENTS, from_first=True)


def test_a_dense_sensors_rows_do_not_pass_for_time(tmp_path):
    y, x = np.divmod(np.arange(3000), 100)
    path = write(tmp_path / "a.npy", {"": np.stack([x, 29 - y, y, x % 2], 1)})
    assert_same(next(open_recording(path, time_unit="us").events())[:300], Events.of(y, x, 29 - y, x % 2)[:300])


JAER = "# jAER DAVIS/DVS camera text file output\n# source-file: DVS128-2020.aedat\n"
TEXTS = {
    "v2e": text("{s} {x} {y} {p} 1", "# Format is time (float s), x, y, polarity (0=off, 1=on), signal/noise (1/0)\n"),
    "jaer": text("{t},{x},{up},{p}", JAER + "# format: t,x,y,p\n"),
    "jaer, time last": text("{x} {up} {p} {t} 0", JAER + "# format: x y p t s\n") + "0 0 0 9999999 1\n",
    "jaer, pasted": text("{t},{x},{up},{p}", JAER.replace(" DAVIS", "\u00a0DAVIS") + "# format: t,x,y,p\n"),
    "pandas": text("0,{t},{x},{y},{on}", ",timestamp,x,y,polarity\n"),
    "a legend": text("{t} {y} {x} {p}", "# columns: t y x p\n"),
    "foreign names": text("{t};{y};{x};{p}", "Zeit;y;x;Vorzeichen\n"),
    "two parts": text("{x},{y},{whole},{ns},{p}", "x,y,ts.sec,ts.nanosec,polarity\n"),
    "two units": text("{s},{t},{x},{y},{p}", "t (s),t (us),x,y,p\n"),
    "a note between rows": text("{t} {x} {y} {p}", count=3000).replace("\n", "\n# paused\n", 1),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_layouts(name, tmp_path):
    (tmp_path / "a.txt").write_text(TEXTS[name])
    assert_same(read_all(tmp_path / "a.txt"), EVENTS[:3000])


def test_packed_text_and_its_neighbours(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("imu.txt", "0.1 1 2 3 4 5 6\n")
        archive.writestr("notes.txt", b"caf\xe9")
        archive.writestr("events.txt", text("{s} {x} {y} {p}", "240 180\n"))
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(text("{t},{x},{y},{p}").encode()))
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("a.jpg", "")
    (tmp_path / "weights.bin").write_bytes(np.random.default_rng(0).bytes(1000))
    assert [path.name for path in find_recordings(tmp_path)] == ["a.zip", "b.csv.gz"]
    for path in find_recordings(tmp_path):
        assert_same(read_all(path), EVENTS[:3000])
    assert open_recording(tmp_path / "a.zip").size == Size(240, 180)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("t,x,y,p\n#DIV/0!,1,2,0\n5,1,2,0\n", "line 2 is not an event"),
        ("4,1,2,0\n#N/A,1,2,0\n5,1,2,0\n", "line 2 is not an event"),
        ("t;x;y;p\n998;1;2;0\n1.002;1;2;0\n", "line 3: '1.002' has a thousands separator"),
        ("t;x;y;p\n999.998;1;2;0\n1.000.002;1;2;0\n", "thousands separator"),
        ("t (us);x;y;p\n81.848;1;2;0\n81.863;1;2;0\n", "thousands separator"),
        ("t,x,y,p\n" + "1.6E+15,1,2,0\n" * 30, "all have the time"),
        pytest.param("".join(f"{n**4 * 11 + n},{n},1,0\n" for n in range(30)), "--time-unit", id="sparse"),
        ("t,x,y,p\n1,1,2,7\n", "polarity"),
        ("t,time,x,y,p\n1,1,1,2,1\n", "mean the same"),
    ],
)
def test_what_spoils_a_text_is_named(content, words, tmp_path):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match=words):
        read_all(tmp_path / "a.csv")


@pytest.mark.parametrize("start", [0, 14_224_870, 1_700_000_000_000_000])
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_the_unit_follows_from_the_rate(unit, start, tmp_path):
    t = (T + start) * 1000 if unit == "ns" else (T + start) / {"s": 1e6, "ms": 1e3, "us": 1}[unit]
    recording = open_recording(write(tmp_path / "a.npz", LISTS | {"t": t}))
    assert recording.assumptions["time unit"].startswith(f"{unit},")
    np.testing.assert_array_equal(Events.join(list(recording.events())).t, T + start)


def test_an_unclear_unit_is_refused_and_the_option_settles_it(tmp_path, capsys):
    # With a simulator's nanoseconds, this is also a slow recording in microseconds.
    dense = sweeping_edge(0.05)
    path = write(
        tmp_path / "a.npz",
        dict(zip("txyp", (dense.t * 1000 + np.arange(len(dense)) % 999, *dense.columns[1:]), strict=True)),
    )
    assert "--time-unit" in evp(capsys, "info", path).err
    assert f"last time (us): {dense.t[-1]}" in evp(capsys, "info", path, "--time-unit=ns").out


@pytest.mark.parametrize(
    ("unit", "events", "clock"),
    [
        ("ms", random_events(2500, SMALL, 1_500_000), lambda t: t // 1000),
        ("us", random_events(2500, VGA, 1_500_000), lambda t: t),
        ("ns", random_events(2500, VGA, 1500), lambda t: t * 1000 + np.arange(len(t)) // 3),
    ],
    ids=["rounded and sparse", "sparse", "a simulator's moment"],
)
def test_whole_times_that_fit_two_units_are_refused(unit, events, clock, tmp_path):
    path = write(tmp_path / "a.csv", dict(zip("txyp", (clock(events.t), *events.columns[1:]), strict=True)))
    with pytest.raises(InputError, match="--time-unit"):
        open_recording(path)
    assert open_recording(path, time_unit=unit).last_time == pytest.approx(events.t[-1], rel=0.001)


@pytest.mark.parametrize(("name", "start"), [("a.feather", 0), ("a.csv", 1_700_000_000_000_000)])
def test_a_known_writer_or_a_date_settles_a_sparse_file(name, start, tmp_path):
    events = random_events(2500, VGA, 1_500_000, start=start)
    columns = (column.astype(np.int64) for column in events.columns)
    assert_same(read_all(write(tmp_path / name, dict(zip("txyp", columns, strict=True)))), events)


@pytest.mark.parametrize(
    ("name", "notes"), [("t_ms", {}), ("t", {"time_unit": "ms"}), ("t", {"about": "times in msec"})]
)
def test_a_stated_unit_holds_however_implausible(name, notes, tmp_path):
    recording = open_recording(write(tmp_path / "a.h5", {name: T, "x": X, "y": Y, "p": P}, notes))
    assert recording.first_time() == 1000 * T[0] and "time unit" not in recording.assumptions


@pytest.mark.parametrize("name", ["t", "t_s"])
def test_float32_cannot_hold_a_date(name, tmp_path):
    with pytest.raises(InputError, match="float32"):
        read_all(write(tmp_path / "a.npz", {name: (T / 1e6 + 1.7e9).astype(np.float32), "x": X, "y": Y, "p": P}))


@pytest.mark.parametrize(
    "head", ["# width 640 height 480", "# Height: 480\n# Width: 640", "# a 640x480 sensor", "# resolution = (480, 640)"]
)
def test_a_size_in_a_comment(head, tmp_path):
    (tmp_path / "a.txt").write_text(text("{t} {x} {y} {p}", head + "\n"))
    assert open_recording(tmp_path / "a.txt").size == VGA
    assert open_recording(tmp_path / "a.txt", size=SMALL).size == SMALL


def test_each_camera_has_its_own_notes(tmp_path):
    arrays = {f"prophesee/{side}/{name}": own for side in ("left", "right") for name, own in LISTS.items()}
    arrays |= {"ovc/left/calib/resolution": [1280, 800], "prophesee/right/calib/resolution": [640, 480]}
    path = write(tmp_path / "a.h5", arrays)
    assert (open_recording(path).size, open_recording(path, "right").size) == (SMALL, VGA)
    with pytest.raises(InputError, match="prophesee/left, prophesee/right"):
        open_recording(path, "middle")


def test_info_shows_each_assumption(tmp_path, capsys):
    out = evp(capsys, "info", write(tmp_path / "a.h5", LAYOUTS["mvsec.h5"])).out
    assert all(
        words in out for words in ("camera: davis/left", "columns: x y t p", "time unit: s,", "sensor: 128x128,")
    )


def test_openmvs_triggers_are_no_events(tmp_path):
    (tmp_path / "a.csv").write_text("type,sec,ms,us,x,y\n1,0,0,5,7,8\n3,1,2,3,0,0\n0,1,2,4,9,9\n")
    trigger, events = open_recording(tmp_path / "a.csv").read()
    assert trigger == Trigger(1_002_003, 0, True)
    assert_same(events, Events.of([5, 1_002_004], [7, 9], [8, 9], [1, 0]))


def test_a_matlab_file_that_needs_too_much_memory(tmp_path):
    data = write(path := tmp_path / "a.mat", {"t": np.zeros(9)}).read_bytes()
    variable = zlib.decompress(data[136:]).replace(struct.pack("<II", 9, 72), struct.pack("<II", 9, 2**31 - 8))
    path.write_bytes(data[:128] + variable)
    with pytest.raises(InputError, match=r"-v7\.3"):
        open_recording(path)


def test_matlab_7_3_stores_columns_as_rows_and_text_as_numbers(tmp_path):
    h5py = pytest.importorskip("h5py", reason="needs the 'formats' extra")
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        file.update({f"TD/{name}": own[None].astype(float) for name, own in LISTS.items()})
        file.update({"width": [[640.0]], "height": [[480.0]], "time_unit": np.frombuffer(b"m\0s\0", "<u2")[:, None]})
        file["time_unit"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert open_recording(path).size == VGA
    assert_same(read_all(path), Events.of(T * 1000, X, Y, P))


def test_opening_our_own_npz_unpacks_little(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "a.npz", **LISTS, width=128, height=128)
    sizes, read = [], zipfile.ZipExtFile.read
    monkeypatch.setattr(zipfile.ZipExtFile, "read", lambda file, size: sizes.append(size) or read(file, size))
    open_recording(tmp_path / "a.npz")
    assert 0 < sum(sizes) < T.nbytes / 2


@pytest.mark.parametrize("suffix", [".npz", ".h5"])
def test_memory_is_flat(suffix, tmp_path):
    peaks = []
    for count in (600_000, 1_800_000):
        path = write(
            tmp_path / f"{count}{suffix}", dict(zip("txyp", random_events(count, VGA, count).columns, strict=True))
        )
        tracemalloc.start()
        assert sum(map(len, open_recording(path).events())) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 4e6
