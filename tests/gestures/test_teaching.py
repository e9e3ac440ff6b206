from copy import copy

import numpy as np
import pytest

from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from evt_ros.model import SHIPPED_MODEL, load_model
from evt_ros.recogniser import started_gestures
from evt_ros.simulation.clip import Act
from evt_ros.simulation.gestures import wave
from evt_ros.simulation.people import random_clip
from evt_ros.training import regression_check
from evt_ros.training.lessons import Lesson
from support import SMALL, assert_one_line_error, clip_of, evp, saved, shared

pytestmark = pytest.mark.usefixtures("torch")


def both_arms(seed):
    def perform(mover):
        return (wave(mover, left=True)[0],) * 2

    return random_clip([Act("new", -1, perform=perform)], 2.5, Rng("both arms", seed), like_dvs128=True).events


def test_teaching_adds_a_gesture_and_keeps_the_old_ones(tmp_path, capsys):
    paths = [saved(tmp_path / f"{seed}.npz", both_arms(seed)) for seed in range(5)]
    result = evp(capsys, "teach", "Both arms", *paths, "--minutes=0.5", "--out", tmp_path / "m.evmodel")
    assert result.status == 0 and "4.npz, which was left out" in result.out and "It worked" in result.out
    file, model = ModelFile.load(tmp_path / "m.evmodel"), load_model(str(tmp_path / "m.evmodel"))
    assert len(file.lessons) == 4 and list(file.metrics["right_before_after_of"]) == file.labels[:-1]
    for label in ("hand_clapping", "left_arm_clockwise", "arm_roll"):
        assert [gesture.label for gesture in started_gestures(model, [clip_of(label).events], SMALL)] == [label]


def test_a_gesture_that_is_not_learned_gives_no_model(tmp_path, capsys):
    takes = [*(clip_of("hand_clapping", seed=seed) for seed in range(3)), clip_of("left_arm_clockwise")]
    paths = [saved(tmp_path / f"{index}.npz", take.events) for index, take in enumerate(takes)]
    assert_one_line_error(evp(capsys, "teach", "applause", *paths[:2], paths[0], "--out", tmp_path / "m"), "3 to")
    result = evp(capsys, "teach", "applause", *paths, "--minutes=0.02", "--out", tmp_path / "m")
    assert result.status == 1 and "resembles hand_clapping" in result.err and "no model was written" in result.err
    result = evp(capsys, "teach", "applause", *paths[:3], "--out", tmp_path / "m")
    assert_one_line_error(result, "every recording shows hand_clapping")
    assert sorted(tmp_path.iterdir()) == paths


def test_the_check_names_the_old_gesture_that_was_taken_over(gesture_model, monkeypatch):
    monkeypatch.setattr(regression_check, "_CLIPS", 2)
    monkeypatch.setattr(regression_check, "_NON_GESTURE_CLIPS", 2)
    taken_over = copy(gesture_model)
    taken_over.labels = ["applause" if label == "hand_clapping" else label for label in gesture_model.labels]
    comparisons = list(regression_check.compared(gesture_model, taken_over, "applause", []))
    assert len(comparisons) == 11 and [own.label for own in comparisons if own.has_suffered] == ["hand_clapping"]
    assert [regression_check.Comparison("arm_roll", 12, 12, 11, taken).has_suffered for taken in (0, 1)] == [
        False,
        True,
    ]


def test_what_is_learned_does_not_depend_on_the_clock(monkeypatch):
    from evstream.training import trainer
    from evt_ros.training.teaching import TeachingTask

    def taught():
        task = TeachingTask(ModelFile.load(SHIPPED_MODEL), [Lesson("new", both_arms(0))], effort=0.01)
        trainer.Trainer(task, "cpu").run()
        return task.network.class_output.weight.detach().numpy()

    idle, seconds = taught(), iter(range(0, 10**9, 600))
    monkeypatch.setattr(trainer, "time", type("Busy", (), {"monotonic": staticmethod(seconds.__next__)}))
    np.testing.assert_array_equal(taught(), idle)


def test_the_lessons_of_a_model_of_release_0_1_go_into_the_new_network():
    from evp.commands.teach_command import teachable
    from evt_ros.training.teaching import TeachingTask

    old = ModelFile.load(shared("stored-0.1/taught.evmodel"))
    task = TeachingTask(teachable(old), [Lesson("new", both_arms(0))], effort=0.01)
    assert task.labels == [*old.labels, "new"]
    assert set(next(task.batches(Rng(0)))["labels"]) == {len(old.labels) - 1, len(old.labels)}
