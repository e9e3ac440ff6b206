"""How regions become people, on given scores."""

from types import SimpleNamespace

import numpy as np

from evt_ros.debounce import StartRule
from evt_ros.inference.gesture_model import RegionScores, WindowScores
from evt_ros.people import People

LABELS = ["clap", "roll", "none"]
MODEL = SimpleNamespace(labels=LABELS, start_rule=StartRule(600_000, 600_000), stillness=np.array([0, 0, 1.0]))


def region(id, label, neck=0, person_score=1.0):
    """`neck` is in centimetres."""
    scores = np.eye(3)[LABELS.index(label)]
    return RegionScores(id, (10 * id, 0, 5, 5), scores, 1, None, 1, person_score, (neck, 0), 100)


def followed(*stretches):
    """Each stretch is ten windows of the same regions. Gives the last people of each, and all changes."""
    people, last, changes, earlier = People(MODEL), [], [], set()
    for index, (regions, merged) in enumerate(own if isinstance(own, tuple) else (own, {}) for own in stretches):
        earlier = (earlier | {own.id for own in regions}) - set(merged)
        for step in range(10 * index, 10 * index + 10):
            window = WindowScores(step * 10**5, (step + 1) * 10**5, regions, frozenset(earlier), merged)
            found, own = people.update(window, 0.8)
            changes += [(gesture.id, gesture.person, gesture.label, gesture.started) for gesture in own]
        last.append([(person.id, person.label, person.box) for person in found])
    return last, changes


def test_two_people_have_their_own_starts_and_ends():
    _, changes = followed([region(1, "clap"), region(2, "roll", 90)], [region(1, "none"), region(2, "roll", 90)])
    assert changes == [(1, 1, "clap", True), (2, 2, "roll", True), (1, 1, "clap", False)]


def test_two_hands_that_agree_on_a_neck_are_one_person_with_one_gesture():
    last, changes = followed([region(1, "clap"), region(2, "clap", 8)])
    assert last == [[(1, "clap", (10, 0, 15, 5))]] and changes == [(1, 1, "clap", True)]


def test_a_gesture_and_an_id_outlast_the_merging_of_their_region():
    last, changes = followed([region(1, "clap"), region(2, "none", person_score=0)], ([region(2, "clap")], {1: 2}))
    assert [own[:2] for (own,) in last] == [(1, "clap")] * 2 and changes == [(1, 1, "clap", True)]


def test_those_who_part_are_two_again_and_the_one_who_gestures_keeps_the_id():
    last, changes = followed([region(1, "none"), region(2, "roll")], [region(1, "none", 200), region(2, "roll")])
    assert last[1][0] == (last[0][0][0], "roll", (20, 0, 5, 5)) and len(last[1]) == 2 and len(changes) == 1


def test_a_thing_is_no_person_and_a_pause_keeps_an_id():
    last, changes = followed([region(1, "none", person_score=0), region(2, "clap")], [], [region(2, "roll")])
    assert [[person[:2] for person in own] for own in last] == [[(1, "clap")], [], [(1, "roll")]]
    assert [change[1:] for change in changes] == [(1, "clap", True), (1, "clap", False), (1, "roll", True)]
