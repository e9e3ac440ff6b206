import pytest

from evstream.errors import InputError
from evt_ros.evaluation.label_files import read_intervals
from support import shared

CLEAN = [("right_hand_wave", 1_500_100, 4_000_100), ("none", 62_000_100, 63_250_100)]


@pytest.mark.parametrize(
    "text",
    [
        "label,start,end\nright_hand_wave,1.5,4\nnone,62,63.25\n",
        "\ufeffTuesday's run\r\n\r\nGesture;From;To;Note\r\nOther;62;63,25;hm\r\n;;;\r\nRight hand wave;1,5;4\r\n",
        "End (ms)\tStart (ms)\tCLASS\n4000\t1500\t2\n63250\t62000\t11\n",
        "label start end\nright-hand-wave  0:01.5 0:04\nnone 1:02 0:01:03.25",
        'label, start time, end time\n"right_hand_wave", 1500 ms, 4 s\nnone, 62s, 63.25\n',
        "right_hand_wave;1,5;4\nnone;62;63,25\nTotal;63,5;67,25\n",
        "class,startTime_usec,endTime_usec\n2,1500100,4000100\n11,62000100,63250100\n",
    ],
)
def test_labels_as_people_type_them(text, tmp_path):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    assert read_intervals(tmp_path / "labels.csv", 100) == CLEAN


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
    ],
)
def test_what_is_ambiguous_is_named(text, words, tmp_path):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        read_intervals(tmp_path / "labels.csv", 0)


def test_dvs128_gestures_own_file():
    intervals = read_intervals(shared("recordings/files/dvsgesture_user01_natural_labels.csv"), 10**6)
    assert (
        intervals[0] == ("hand_clapping", 53036986, 59508469)
        and [own.label for own in intervals].count("arm_roll") == 2
    )
