import os
import subprocess
import sys

import numpy as np
import pytest

from evstream import simulation
from evstream.errors import InputError
from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from evstream.training.pool import SceneCache, fresh_scenes
from evstream.training.schedule import Schedule
from support import assert_one_line_error, evp

pytestmark = pytest.mark.usefixtures("torch")
TINY_STREAMS = [
    "gestures",
    "--set=schedule.batch=2",
    "--set=network.width=16",
    "--set=network.mixing_blocks=0",
    "--set=validation_clips=1",
    "--set=pooled_tracks=4",
]


def line_task(batches, **schedule):
    """Its one weight moves towards each batch's `goal`."""
    import torch

    class Task(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight, self.seen = torch.nn.Parameter(torch.zeros(())), []

        def forward(self, batch):
            self.seen.append((batch, self.weight.item()))
            return {"miss": (self.weight - batch["goal"]).abs()}

    class Holder:
        objective = network = Task()

    Holder.batches = staticmethod(batches)
    Holder.schedule = Schedule(optimiser="adamw", learning_rate=0.1, weight_decay=0, warm_up_steps=1, **schedule)
    return Holder


def test_workers_make_different_examples_in_processes_of_their_own():
    from evstream.training.trainer import Trainer

    def batches(rng):
        while True:
            yield {"goal": rng.between(0, 1), "process": os.getpid()}

    Trainer(task := line_task(batches, steps=8), "cpu").run(workers=2)
    seen = [batch for batch, _ in task.objective.seen]
    assert len({own["goal"] for own in seen}) == 8 and len({own["process"] for own in seen} - {os.getpid()}) == 2


def test_a_workers_complaint_reaches_the_user_as_it_is():
    from evstream.training.trainer import Trainer

    def batches(rng):
        yield {"goal": 1.0}
        raise InputError("a.npy is damaged")

    with pytest.raises(InputError, match=r"^a\.npy is damaged$"):
        Trainer(line_task(batches, steps=8), "cpu").run(workers=1)


def test_steps_without_a_finite_gradient_are_skipped_and_counted(capsys, torch):
    from evstream.training.trainer import Trainer

    task = line_task(lambda rng: ({"goal": 9.0, "gain": gain} for gain in (1, np.inf, 1, np.nan, 1)), steps=5)
    task.objective.register_forward_hook(lambda _, given, losses: {"miss": losses["miss"] * given[0]["gain"]})
    (trainer := Trainer(task, "cpu")).run()
    assert trainer.skipped == 2 and 0.1 < task.objective.weight.item() < 0.31
    assert " ms  skipped 2" in capsys.readouterr().out


def test_the_end_of_a_run_is_averaged():
    from evstream.training.trainer import Trainer

    plain, averaged = (line_task(lambda rng: iter([{"goal": 9.0}] * 10), steps=10, averaged=own) for own in (0, 0.35))
    for task in (plain, averaged):
        Trainer(task, "cpu").run()
    last_three = [*(weight for _, weight in plain.objective.seen[-2:]), plain.objective.weight.item()]
    assert averaged.objective.weight.item() == pytest.approx(np.mean(last_three))


def test_cached_scenes_are_simulated_once_and_are_the_same():
    simulated = []

    def simulate(rng):
        simulated.append(scene := rng.between(0, 1))
        return scene

    def first_three(cache):
        scenes = fresh_scenes(simulate, Rng(0), cache)
        return [next(scenes) for _ in range(3)]

    assert first_three(SceneCache(simulation, "a")) == first_three(SceneCache(simulation, "a")) and len(simulated) == 3
    assert first_three(SceneCache(simulation, "b")) == first_three(None) == simulated[:3] and len(simulated) == 9


def test_an_interrupted_run_resumes_but_not_with_another_recipe(tmp_path, capsys, monkeypatch):
    from evstream.training.trainer import Trainer

    descend = Trainer.descend
    command = ["train", *TINY_STREAMS, "--set=schedule.steps=5", "--cache-scenes", "--out", tmp_path / "m.evmodel"]

    def interrupted(self, *arguments):
        if self.step == 3:
            raise KeyboardInterrupt
        return descend(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "descend", interrupted)
        assert evp(capsys, *command).status == 130
    assert_one_line_error(evp(capsys, *command, "--set=network.latents=4"), "another recipe")
    assert "Resuming at step 3" in evp(capsys, *command).out
    model = ModelFile.load(tmp_path / "m.evmodel")
    assert model.recipe["trained_steps"] == 5 and len(list(tmp_path.iterdir())) == 1
    assert b"region_transformer.py" not in model.graphs["network"]  # No path of the machine that trained it.
    assert_one_line_error(evp(capsys, *command), "exists already")


def test_two_processes_under_torchrun_share_a_time_budget(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    torchrun.append(f"--master-port={np.random.randint(40_000, 50_000)}")
    command = [*torchrun, "-m", "evp", "train", *TINY_STREAMS, "--minutes=0.05", "--out", tmp_path / "m.evmodel"]
    subprocess.run(command, check=True, timeout=180, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert 0 < ModelFile.load(tmp_path / "m.evmodel").recipe["trained_steps"] < 1000


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--set=network.latnts=3", "no setting 'latnts'"),
        ("--set=network.heads=five", "heads must be"),
        ("--set=network.heads=5", "divide"),
        ("--data=.", "takes no --data"),
        ("--motions=nowhere", "not a folder"),
    ],
)
def test_a_bad_setting_is_named(option, words, tmp_path, capsys):
    assert_one_line_error(evp(capsys, "train", "gestures", option, "--out", tmp_path / "m"), words)
