import struct
from functools import cache

import numpy as np
import pytest

from evp.recipes import read_recipe
from evstream.events import Events, Size
from evstream.inference.model_file import ModelFile
from evt_ros.model import load_model
from evt_ros.tokens.tokeniser import Tokeniser
from support import SMALL, evp, random_events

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


@cache
def side(left, seed):
    """Two classes that a few steps can learn: a square of events that all darken, and one of events that brighten."""
    events = random_events(40_000, Size(42, 42), 600_000, seed)
    return Events.of(events.t, events.x + 40, events.y + 40, np.full(len(events), left))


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
            events = Events.join([trial(user)[0], random_events(20_000, Size(42, 42), 300_000, start=2_000_000)])
            records = np.stack(
                [events.x.astype("<u4") << 17 | events.y.astype("<u4") << 2 | events.p << 1 | 1, events.t], 1
            ).astype("<u4")
            header = b"#!AER-DAT3.1\r\n#Source 1: DVS128\r\n#!END-HEADER\r\n" + struct.pack(
                "<hhiiiiii", 1, 1, 8, 4, 0, *[len(events)] * 3
            )
            (folder / f"user{user:02}_led.aedat").write_bytes(header + records.tobytes())
            (folder / f"user{user:02}_led_labels.csv").write_text(
                "class,startTime_usec,endTime_usec\n3,1000000,1600000\n2,0,600000\n"
                + ("11,2000000,2300000\n" if user == 1 else "")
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


def test_a_batch_of_sequences_gives_the_memories_that_a_stream_does(torch):
    from evt_ros.network.event_transformer import EventTransformer
    from evt_ros.training.batches import final_memories, token_batch

    _, recipe = read_recipe("dvs128_10", SMALL_RUN)
    network = EventTransformer(recipe.network, recipe.preprocessing, 10).eval().requires_grad_(False)
    windows = [own for own in Tokeniser(recipe.preprocessing, SMALL).feed(side(True, 0)) if len(own.tokens)][:6]
    memories, state = [], torch.zeros(8, 32)
    for window in windows:
        state = network(*map(torch.from_numpy, (window.tokens, window.positions, window.context)), state)[1]
        memories.append(state)
    batch = torch.utils.data.default_convert(token_batch([windows[:3], windows]))
    np.testing.assert_allclose(final_memories(network, batch), torch.stack([memories[2], memories[5]]), atol=1e-4)
