"""Every event file in the shared manifest, read and converted."""

import csv
from collections import Counter

import numpy as np
import pytest

from evstream.events import Events
from evstream.recordings import open_recording
from support import ROOT, assert_one_line_error, assert_same, evp, read_all, shared

MANIFEST = ROOT.parent / "shared/data/recordings/manifest.tsv"
ROWS = list(csv.DictReader(MANIFEST.read_text().splitlines(), delimiter="\t")) if MANIFEST.exists() else []
READABLE = [row for row in ROWS if row["events"] and "ecf" not in row["file"]]


@pytest.mark.parametrize(
    "row",
    READABLE or [pytest.param(None, marks=pytest.mark.skip("the shared recordings are absent"))],
    ids=lambda row: row and row["file"],
)
def test_counts_times_and_checksums(row, tmp_path, capsys):
    path = shared(f"recordings/{row['file']}")
    events, per_us = read_all(path), 1000 if row["t_unit"] == "ns" else 1
    times = [t * per_us + int(row["t_first"]) % per_us for t in events.t.tolist()]
    measured = (
        len(events),
        times[0],
        times[-1],
        sum(times) % 2**64,
        *(int(column.sum()) for column in events.columns[1:]),
    )
    assert measured == tuple(
        int(row[name]) for name in ("events", "t_first", "t_last", "sum_t_mod_2^64", "sum_x", "sum_y", "n_on")
    )
    for target in (tmp_path / "out.npz", tmp_path / "bag"):
        assert evp(capsys, "convert", path, target).status == 0
        assert_same(read_all(target), events, from_first=True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bags/test_events_1", {"Trigger": 4157}),
        ("bags/test_data_evt3_trigger", {"Trigger": 2}),
        ("files/aestream_davis.aedat4", {"Imu": 130, "Frame": 3}),
    ],
)
def test_other_sensors_survive_conversion(name, expected, tmp_path, capsys):
    evp(capsys, "convert", shared(f"recordings/{name}"), tmp_path / "bag")
    counts = Counter(
        type(sample).__name__ for sample in open_recording(tmp_path / "bag").read() if not isinstance(sample, Events)
    )
    assert {kind: counts[kind] for kind in expected} == expected


def test_a_missing_codec_says_how_to_export(capsys):
    assert_one_line_error(
        evp(capsys, "info", shared("recordings/derived/prophesee_ecf.hdf5")), "ECF", "metavision_file_to_dat"
    )


@pytest.mark.parametrize(
    "name",
    [
        "files/expelliarmus_evt2.raw",
        "files/tonic_ncars.dat",
        "derived/dvs128_v31.aedat",
        "derived/davis346_v2.aedat",
        "derived/rpg_style.txt",
        "bags/test_events_2/test_events_2_0.mcap",
        "files/aestream_davis.aedat4",
    ],
)
def test_a_truncated_file_gives_its_whole_events_and_a_warning(name, tmp_path):
    path = shared(f"recordings/{name}")
    data, whole = path.read_bytes(), read_all(path)
    end = data.index(b"\n", len(data) * 3 // 4) + 5 if path.suffix == ".txt" else len(data) * 3 // 4 // 8 * 8 + 2
    (cut := tmp_path / path.name).write_bytes(data[:end])
    recording = open_recording(cut)
    events = Events.join(list(recording.events()))
    assert len(whole) // 2 < len(events) < len(whole) and "cut short" in " ".join(recording.warnings)
    assert_same(events, whole[: len(events)])


def test_files_in_the_layouts_of_other_tools():
    folder = shared("cases/formats")
    for name, *expected in (line.split("\t") for line in (folder / "expected.tsv").read_text().splitlines()[1:]):
        recording = open_recording(folder / name)
        events = Events.join(list(recording.events()))
        sums = [int(column.sum()) for column in events.columns[1:]]
        assert [len(events), *sums, events.t[-1] - events.t[0], *recording.size] == list(map(int, expected)), name
    for name, *expected in map(str.split, (folder / "expected_other_sensors.tsv").read_text().splitlines()[1:]):
        counts = Counter(type(sample).__name__ for sample in open_recording(folder / name).read())
        assert [counts["Imu"], counts["Frame"]] == list(map(int, expected)), name


def test_real_clips_as_tonic_stores_them(tmp_path):
    for path in shared("gestures").glob("*/*.npz"):
        events = read_all(path)
        np.save(tmp_path / "0.npy", np.stack([*events.columns[1:], (events.t - events.t[0]) / 1000], 1))
        assert_same(read_all(tmp_path / "0.npy"), events, from_first=True)
