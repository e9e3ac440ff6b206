"""A few seeded cases for each parser. Then what long runs, described in fuzzing.py, have found."""

import contextlib
import struct

import numpy as np
import pytest

from evlayout_ros.evaluation.label_files import read_index
from evstream.errors import InputError
from evstream.recordings import open_recording
from fuzzing import PARSERS, run_case


@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_input_is_read_or_refused(parser, tmp_path):
    case = PARSERS[parser](tmp_path)
    for seed in range(60):
        run_case(case, seed)


def test_an_aedat_4_header_that_makes_its_library_panic(tmp_path, capfd):
    pytest.importorskip("aedat", reason="needs the 'formats' extra")
    (tmp_path / "a.aedat4").write_bytes(b"#!AER-DAT4.0\r\n" + struct.pack("<IIi", 8, 4, 1 << 20))
    with pytest.raises(InputError, match="damaged"):
        open_recording(tmp_path / "a.aedat4")
    assert not capfd.readouterr().err


def test_a_matlab_file_that_crashes_scipy_does_not_spoil_the_next(tmp_path):
    scipy_io = pytest.importorskip("scipy.io", reason="needs the 'formats' extra")
    scipy_io.savemat(sound := tmp_path / "a.mat", {name: np.ones(9) for name in "txyp"})
    doubles, unknown_type = struct.pack("<II", 9, 72), struct.pack("<II", 0, 72)
    (tmp_path / "b.mat").write_bytes(sound.read_bytes().replace(doubles, unknown_type))
    with pytest.raises(InputError, match="damaged, and crashed"):
        open_recording(tmp_path / "b.mat")
    assert len(next(open_recording(sound).events())) == 9


@pytest.mark.parametrize("number", ["1e999", "1e200", "NaN"])
def test_a_label_far_outside_the_picture_is_refused_without_warnings(number, tmp_path, recwarn):
    shape = f'{{"label": "wall", "shape_type": "line", "points": [[1, 2], [{number}, 4]]}}'
    (tmp_path / "a.json").write_text(f'{{"shapes": [{shape}], "imageWidth": 9, "imageHeight": 9}}')
    with pytest.raises(InputError, match="far outside"):
        read_index(tmp_path / "a.json")
    assert not recwarn.list


def test_an_hdf5_index_that_its_library_would_walk_for_ever(tmp_path):
    h5py = pytest.importorskip("h5py", reason="needs the 'formats' extra")
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["events"] = range(5000)
    data = path.read_bytes()
    path.write_bytes(data[:116] + data[116:148] * 50 + data[116:])
    with pytest.raises(InputError, match="damaged"):
        open_recording(path)


def test_an_infinite_time_in_one_of_two_columns_gives_no_numpy_warning(tmp_path, recwarn):
    np.savez(tmp_path / "a.npz", t_s=[1, np.inf], t_ns=[5000, 6000], x=[1, 2], y=[1, 2], p=[0, 1])
    with contextlib.suppress(InputError):
        list(open_recording(tmp_path / "a.npz").read())
    assert not recwarn.list
