from itertools import count

import numpy as np
import pytest

from evt_ros.debounce import Debouncer, StartRule

LABELS, STEP = ["left_hand_wave", "right_hand_wave", "none"], 100_000


def changes(rows):
    """Of a (left, right) pair of scores per window: each change's id, label, whether it starts, window and onset."""
    debouncer = Debouncer(LABELS, StartRule(500_000, 200_000), count(1))
    return [
        (own.id, own.label, own.started, own.t // STEP, own.onset // STEP)
        for index, row in enumerate(rows)
        for own in debouncer.update(index * STEP, (index + 1) * STEP, np.array([*row, 1 - sum(row)]), (0, 0, 1, 1), 0.8)
    ]


def test_blips_are_ignored_in_both_directions():
    scores = [0.99, 0, 0, *[0.99] * 6, 0, 0.99, *[0.0] * 9]
    assert changes([(score, 0) for score in scores]) == [(1, LABELS[0], True, 5, 3), (1, LABELS[0], False, 15, 3)]


@pytest.mark.parametrize(("score", "starts"), [(0.99, [2]), (0.9, [4]), (0.8, [5]), (0.79, [])])
def test_the_surer_a_score_the_sooner_it_starts(score, starts):
    assert [change[3] for change in changes([(score, 0)] * 30)] == starts


def test_an_unclear_arm_starts_nothing():
    assert changes([(0.5, 0.49)] * 30) == []


def test_a_change_of_arm_is_a_new_gesture_and_a_moment_of_doubt_is_not():
    left, right = (0.99, 0), (0, 0.99)
    assert [change[:3] for change in changes([left] * 10 + [right] * 3 + [left] * 5 + [right] * 10)] == [
        (1, LABELS[0], True),
        (1, LABELS[0], False),
        (2, LABELS[1], True),
    ]
