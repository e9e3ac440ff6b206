import json

import numpy as np
import pytest

from evlayout_ros.evaluation.average_precision import LayoutScore
from evlayout_ros.evaluation.label_files import ev_layout_record, read_index
from evlayout_ros.wireframe import ENDPOINT, INTERSECTION, Wireframe
from evstream.events import Size

GRID = Size(64, 64)
A, B = [(0, 0), (30, 0)], [(0, 40), (30, 40)]


def lines(*entries):
    return Wireframe(
        np.array([line for line, _, _ in entries], float),
        np.array([kind for _, kind, _ in entries]),
        np.array([score for _, _, score in entries]),
    )


def score_of(found, truth):
    score = LayoutScore()
    score.add(found, truth, GRID)
    return score


def test_order_of_ends_does_not_matter_but_the_kind_does():
    assert score_of(lines((A[::-1], 0, 0.9)), lines((A, 0, 1))).summary()["sAP"] == 100
    assert score_of(lines((A, 1, 0.9)), lines((A, 0, 1))).summary()["sAP"] == 0


def test_a_duplicate_is_false_and_precision_takes_its_envelope():
    # Right, false, right: half the recall at precision 1, and half at 2/3.
    assert score_of(lines((A, 0, 0.9), (A, 0, 0.8), (B, 0, 0.7)), lines((A, 0, 1), (B, 0, 1))).summary()["sAP"] == 83.3


def test_thresholds_are_on_the_summed_squares():
    score = score_of(lines(([(2, 0), (30, 2)], 0, 0.9)), lines((A, 0, 1)))
    assert [score.mean(("wall",), threshold) for threshold in (5, 10, 15)] == [0, 100, 100]


def test_a_picture_without_detections_still_counts_its_lines():
    score = score_of(lines((A, 0, 0.9)), lines((A, 0, 1)))
    score.add(Wireframe(), lines((B, 0, 1)), GRID)
    assert score.summary()["sAP"] == 50


def test_junction_thresholds_are_plain_distances():
    def junction(x):
        return Wireframe(junctions=np.array([[x, 5.0]]), junction_kinds=np.array([0]), junction_scores=np.ones(1))

    assert score_of(junction(6.9), junction(5)).summary()["jAP"] == pytest.approx(33.3)


def test_labelme_and_ev_layout_json_agree(tmp_path):
    shapes = [
        {"label": "Ceiling-Wall", "shape_type": "linestrip", "points": [[0, 10], [50, 20], [100, 10]]},
        {"label": "wall", "shape_type": "line", "points": [[50.2, 20], [50, 80]]},
        {"label": "sofa", "shape_type": "line", "points": [[1, 1], [2, 2]]},
    ]
    (tmp_path / "a.json").write_text(json.dumps({"shapes": shapes, "imageWidth": 100, "imageHeight": 80}))
    label = read_index(tmp_path / "a.json")["a"]
    assert label.wireframe.line_kinds.tolist() == [2, 2, 0] and label.unknown == ("sofa",)
    assert label.wireframe.junction_kinds.tolist() == [ENDPOINT, INTERSECTION, ENDPOINT, ENDPOINT]
    (tmp_path / "b.json").write_text(json.dumps([ev_layout_record("a.x.png", label.wireframe, label.size, {})]))
    again = read_index(tmp_path / "b.json")["a"].on(Size(200, 160))
    np.testing.assert_allclose(again.lines, 2 * label.wireframe.lines, atol=0.5)
    assert again.junction_kinds.tolist() == label.wireframe.junction_kinds.tolist()
