import os
import struct
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from evp.recipes import make_task, read_recipe
from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evstream.simulation.rng import Rng
from evt_ros.model import SHIPPED_MODEL, GestureModel, load_model
from evt_ros.recogniser import started_gestures
from evt_ros.simulation.gestures import wave
from evt_ros.simulation.people import Act, random_clip
from evt_ros.tokens.tokeniser import Tokeniser
from support import SMALL, assert_one_line_error, clip_of, evp, saved

pytestmark = pytest.mark.usefixtures("torch")
SMALL_RUN = [
    "epochs=0",
    "schedule.steps=30",
    "schedule.batch=4",
    "schedule.learning_rate=0.004",
    "network.width=32",
    "network.latents=8",
    "network.self_attention_blocks=0",
    "preprocessing.least_patches=4",
]
TINY_STREAMS = [
    "gestures",
    "--set=schedule.batch=2",
    "--set=network.width=16",
    "--set=validation_clips=1",
    "--set=pooled_examples=4",
    "--set=pooled_streams=4",
]


@cache
def side(left, seed):
    """Two classes that a few steps can learn."""
    return clip_of("left_hand_wave" if left else "right_hand_wave", 0.6, seed % 3).events


def trial(user):
    parts = [side(left, user) for left in (False, True)]
    return Events.join(
        [Events.of(own.t + 1_000_000 * index, *own.columns[1:]) for index, own in enumerate(parts)]
    ), len(parts[0])


def write_dvs128(root):
    (folder := root / "DvsGesture").mkdir()
    for split, users in (("train", (1, 2, 10)), ("test", (24, 25))):
        (folder / f"trials_to_{split}.txt").write_text("".join(f"user{user:02}_led.aedat\n" for user in users))
        for user in users:
            events, _ = trial(user)
            records = np.stack(
                [events.x.astype("<u4") << 17 | events.y.astype("<u4") << 2 | events.p << 1 | 1, events.t], 1
            ).astype("<u4")
            header = b"#!AER-DAT3.1\r\n#Source 1: DVS128\r\n#!END-HEADER\r\n" + struct.pack(
                "<hhiiiiii", 1, 1, 8, 4, 0, *[len(events)] * 3
            )
            (folder / f"user{user:02}_led.aedat").write_bytes(header + records.tobytes())
            (folder / f"user{user:02}_led_labels.csv").write_text(
                "class,startTime_usec,endTime_usec\n3,1000000,1600000\n2,0,600000\n"
                + "11,1500000,1600000\n" * (user == 1)
            )


def write_sl_animals(root):
    for name in ("allusers_aedat", "tags_updated_19_08_2020"):
        (root / name).mkdir()
    for user, place in ((2, "imse"), (3, "dc"), (4, "sunlight"), (8, "indoor")):
        events, first = trial(user)
        addresses = (127 - events.y.astype(int)) << 8 | (127 - events.x.astype(int)) << 1 | 1 - events.p
        (root / f"allusers_aedat/user{user:02}_{place}.aedat").write_bytes(
            b"#!AER-DAT2.0\r\n" + np.stack([addresses, events.t], 1).astype(">u4").tobytes()
        )
        (root / f"tags_updated_19_08_2020/user{user:02}_{place}.csv").write_text(
            f"class,startTime_ev,endTime_ev\n1,0,{first}\n2,{first},{len(events)}\n"
        )


def write_class_folders(root, suffix):
    for left in (False, True):
        (folder := root / "ab"[left]).mkdir()
        for index in range(12):
            events = side(left, index)
            t, x, y, p = (
                column.astype(int) for column in events[events.t < (100_000 if suffix == "mat" else 300_000)].columns
            )
            if suffix == "mat":
                pytest.importorskip("scipy.io").savemat(
                    folder / f"{index}.mat", {"ts": t[:, None], "x": x[:, None], "y": y[:, None], "pol": p[:, None]}
                )
            else:
                np.stack([x, y, p << 7 | t >> 16, t >> 8 & 255, t & 255], 1).astype(np.uint8).tofile(
                    folder / f"image_{index}.bin"
                )


@pytest.mark.parametrize(
    ("recipe", "write", "classes", "test_clips"),
    [
        ("dvs128_10", write_dvs128, 2, 4),
        ("dvs128_11", write_dvs128, 3, 4),
        ("sl_animals_3", write_sl_animals, 2, 2),
        ("sl_animals_4", write_sl_animals, 2, 4),
        ("asl_dvs", lambda root: write_class_folders(root, "mat"), 2, None),
        ("n_caltech101", lambda root: write_class_folders(root, "bin"), 2, None),
    ],
)
def test_each_of_the_papers_recipes_learns_from_its_real_layout(recipe, write, classes, test_clips, tmp_path, capsys):
    write(tmp_path)
    assert (
        evp(
            capsys,
            "train",
            recipe,
            "--data",
            tmp_path,
            "--out",
            tmp_path / "m.evmodel",
            *(f"--set={change}" for change in SMALL_RUN),
        ).status
        == 0
    )
    file = ModelFile.load(tmp_path / "m.evmodel")
    assert (
        len(file.labels) == classes
        and file.metrics["test"]["clips"] == (test_clips or file.metrics["test"]["clips"]) > 0
    )
    assert file.metrics["test"]["right"] >= 0.75 * file.metrics["test"]["clips"]
    assert load_model(str(tmp_path / "m.evmodel")).memory_windows > 0


def test_the_paper_size_network_has_the_papers_cost():
    from evstream.training.export import flops, parameter_count
    from evt_ros.network.event_transformer import EventTransformer
    from evt_ros.training.batches import example_window

    _, recipe = read_recipe("dvs128_10", [])
    network = EventTransformer(recipe.network, recipe.preprocessing, 10)
    assert parameter_count(network) == pytest.approx(0.48e6, rel=0.03)
    assert flops(network, example_window(45, recipe.network, recipe.preprocessing)) == pytest.approx(0.08e9, rel=0.15)


def test_training_the_gpu_path_and_onnx_compute_the_same(torch, gesture_model):
    from evstream.inference.runtime import torch_graphs
    from evt_ros.training.batches import unrolled

    network = make_task(*read_recipe("gestures", []), None, None).transformer
    step = torch_graphs(ModelFile.load(SHIPPED_MODEL), "cpu", network)["network"]
    windows = Tokeniser(gesture_model.settings, SMALL).feed(clip_of("air_drums", 0.5).events)
    with torch.no_grad():
        states = unrolled(network, [windows[:3], windows], torch.zeros(2, *gesture_model.blank_memory().shape))
    memory = gesture_model.blank_memory()
    for window, state in zip(windows, states[:, 1], strict=True):
        in_torch = step(window.tokens, window.positions, window.context, memory)[0]
        scores, memory, _ = gesture_model.step(window, memory)
        np.testing.assert_allclose(scores, in_torch, atol=1e-4)
        np.testing.assert_allclose(memory, state, atol=1e-3)
    assert torch.equal(states[-1, 0], states[2, 0])


def test_an_interrupted_run_resumes_but_not_with_another_recipe(tmp_path, capsys, monkeypatch):
    from evstream.training.trainer import Trainer

    descend, command = (
        Trainer.descend,
        ["train", *TINY_STREAMS, "--set=schedule.steps=5", "--out", tmp_path / "m.evmodel"],
    )

    def interrupted(self, *arguments):
        if self.step == 3:
            raise KeyboardInterrupt
        descend(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "descend", interrupted)
        assert evp(capsys, *command).status == 130
    assert_one_line_error(evp(capsys, *command, "--set=network.latents=4"), "another recipe")
    assert "Resuming at step 3" in evp(capsys, *command).out
    assert ModelFile.load(tmp_path / "m.evmodel").recipe["trained_steps"] == 5 and len(list(tmp_path.iterdir())) == 1
    assert_one_line_error(evp(capsys, *command), "exists already")


def test_two_processes_under_torchrun_share_a_time_budget(tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={np.random.randint(40_000, 50_000)}",
    ]
    command = [*torchrun, "-m", "evp", "train", *TINY_STREAMS, "--minutes=0.05", "--out", tmp_path / "m.evmodel"]
    subprocess.run(command, check=True, timeout=180, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert 0 < ModelFile.load(tmp_path / "m.evmodel").recipe["trained_steps"] < 1000


@pytest.mark.parametrize(
    ("change", "words"),
    [("network.latnts=3", "no setting 'latnts'"), ("network.heads=five", "type int"), ("network.heads=5", "divide")],
)
def test_a_bad_setting_is_named(change, words, tmp_path, capsys):
    assert_one_line_error(evp(capsys, "train", "gestures", "--set", change, "--out", tmp_path / "m"), words)


def both_arms(seed):
    def perform(mover):
        return (wave(mover, left=True)[0],) * 2

    return random_clip([Act("new", -1, perform=perform)], 2.5, Rng("both arms", seed), like_dvs128=True).events


def test_teaching_adds_a_gesture_and_keeps_the_old_ones(tmp_path, capsys, monkeypatch):
    from evt_ros.training import teaching

    monkeypatch.setattr(teaching, "_SCHEDULE", replace(teaching._SCHEDULE, steps=600))
    paths = [saved(tmp_path / f"{seed}.npz", both_arms(seed)) for seed in range(5)]
    result = evp(capsys, "teach", "Both arms", *paths, "--minutes=5", "--out", tmp_path / "m.evmodel")
    assert "4.npz, which was left out" in result.out and "It worked" in result.out
    file = ModelFile.load(tmp_path / "m.evmodel")
    assert len(file.lessons) == 4
    for label in ("arm_roll", "left_arm_clockwise", "air_drums"):
        assert [gesture.label for gesture in started_gestures(GestureModel(file), [clip_of(label).events], SMALL)] == [
            label
        ]


def test_teaching_warns_of_a_lookalike_and_needs_three_recordings(tmp_path, capsys):
    paths = [
        saved(tmp_path / f"{seed}.npz", clip_of("arm_roll", seed=seed).events, Size(128, 128)) for seed in range(3)
    ]
    assert_one_line_error(evp(capsys, "teach", "spin", *paths[:2], paths[0], "--out", tmp_path / "m"), "3 to")
    assert "resembles arm_roll" in evp(capsys, "teach", "spin", *paths, "--minutes=0.01", "--out", tmp_path / "m").err
