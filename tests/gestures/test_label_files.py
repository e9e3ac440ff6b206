import pytest

from evstream.errors import InputError
from evstream.recordings import open_recording
from evt_ros.evaluation.label_files import read_labels
from evt_ros.evaluation.truth import folder_class, table_intervals
from support import SMALL, random_events, saved, shared

CLEAN = [("right_hand_wave", 1_500_000, 4_000_000), ("none", 62_000_000, 63_250_000)]


@pytest.mark.parametrize(
    "text",
    [
        "label,start,end\nright_hand_wave,1.5,4\nnone,62,63.25\n",
        "\ufeffTuesday's run\r\n\r\nGesture;From;To;Note\r\nOther;62;63,25;hm\r\n;;;\r\nRight hand wave;1,5;4\r\n",
        "End (ms)\tStart (ms)\tCLASS\n4000\t1500\t2\n63250\t62000\t1.1E+01\n",
        "label start end\nright-hand-wave  0:01.5 0:04\nnone 1:02 0:01:03.25",
        'label, start time, end time\n"right_hand_wave", 1500 ms, 4 s\nnone, 62s, 63.25\n',
        "right_hand_wave;1,5;4\nnone;62;63,25\nTotal;63,5;67,25\n",
        "class,startTime_usec,endTime_usec\n2,1500000,4000000\n11,62000000,63250000\n",
    ],
)
def test_labels_as_people_type_them(text, tmp_path):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    assert read_labels(tmp_path / "labels.csv", pytest.fail).intervals == CLEAN


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("label;start;end\nwave;1,500;4\n", "line 2: '1,500' could have"),
        ("label,start,end\nwave,1,5,4\n", "more cells"),
        ("label,start,end\nwave,5,4\n", "an end after its start"),
        ("label,start,end\nwave,soon,4\n", "'soon' is not a number"),
        ("label,start\nwave,1\n", "no header"),
        ("label;start;end\nwave;1,5;1.300\n", "could be thousands"),
        ("label,gesture,start,end\n", "mean the same"),
        ("label,start,end\n#REF!,1,2\n", "line 2 starts with the spreadsheet error"),
        pytest.param("label,start,end\n" + "".join(f"g{n},1,2\n" for n in range(2000)), "limit is 200", id="names"),
    ],
)
def test_what_is_ambiguous_is_named(text, words, tmp_path):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        read_labels(tmp_path / "labels.csv", pytest.fail)


def test_dvs128_gestures_own_file():
    intervals, _ = read_labels(shared("recordings/files/dvsgesture_user01_natural_labels.csv"), pytest.fail)
    assert (
        intervals[0] == ("hand_clapping", 53036986, 59508469)
        and [own.label for own in intervals].count("arm_roll") == 2
    )


def test_a_reversed_row_of_dvs128_gesture_is_skipped(tmp_path):
    (path := tmp_path / "labels.csv").write_text("class,startTime_usec,endTime_usec\n1,9,5\n8,10,20\n")
    warnings = []
    assert read_labels(path, warnings.append).intervals == [("arm_roll", 10, 20)]
    assert len(warnings) == 1 and "line 2" in warnings[0]


@pytest.fixture
def recording(tmp_path):
    """From 80 s to 82 s."""
    events = random_events(500, SMALL, 2_000_000, start=80_000_000)
    events.t[0] = 80_000_000
    return open_recording(saved(tmp_path / "a.npz", events))


@pytest.mark.parametrize(
    "text",
    [
        "label,start time (us),end time (us)\narm_roll,0,2000000",
        "label,start_us,end_us\narm_roll,80000000,82000000",
        "label,start,end\narm_roll,80,82",
        "class,startTime_usec,endTime_usec\n8,0,2000000",
        "class,startTime_usec,endTime_usec\n8,80000000,82000000",
    ],
)
def test_the_clock_is_the_one_that_puts_the_labels_inside(text, recording, tmp_path):
    (tmp_path / "a_labels.csv").write_text(text)
    assert table_intervals(recording) == [("arm_roll", 80_000_000, 82_000_000)]


def test_labels_outside_the_recording_are_refused(recording, tmp_path):
    (tmp_path / "a_labels.csv").write_text("label,start,end\narm_roll,0,1\narm_roll,1500,1900\n")
    with pytest.raises(InputError, match="1 of 2 labels lie outside"):
        table_intervals(recording)


def test_a_table_of_the_same_name_is_told_by_its_content(recording, tmp_path):
    (tmp_path / "a.csv").write_text("t,x,y,p\n1,2,3,1\n")
    assert table_intervals(recording) is None and not recording.warnings
    (tmp_path / "a.csv").write_text("label,strat,end\narm_roll,0,1\n")
    assert table_intervals(recording) is None and "a.csv" in recording.warnings[0]
    (tmp_path / "a.csv").write_text("label,start,end\narm_roll,0,1\n")
    assert len(table_intervals(recording)) == 1


def test_a_folder_called_other_makes_no_classes_of_its_neighbours(tmp_path):
    for name in ("office", "other"):
        (tmp_path / name).mkdir()
    assert [folder_class(tmp_path / name / "a.npz", ["none"]) for name in ("office", "other")] == [None, "none"]
    (tmp_path / "arm_roll").mkdir()
    assert folder_class(tmp_path / "office/a.npz", ["none"]) == "office"
