import hashlib
import shutil

import numpy as np
import pytest

from evstream.errors import InputError
from evstream.events import Events
from evt_ros.model import load_model
from evt_ros.recogniser import started_gestures
from evt_ros.training import published_weights
from support import SMALL, assert_one_line_error, evp, read_all, shared


@pytest.mark.parametrize(("name", "nested"), [("wave", False), ("circle", True)])
def test_it_matches_the_authors_code(name, nested, torch, tmp_path, capsys):
    folder = shared("checkpoints/evt-plus/DVS128_11CLS")
    if nested:
        (tmp_path / "weights").mkdir()
        shutil.copy(folder / "model_weights.ckpt", tmp_path / "weights")
        shutil.copy(folder / "all_params.json", tmp_path)
    assert "GPL-3.0" in evp(capsys, "import", tmp_path if nested else folder, "--out", tmp_path / "plus.evmodel").out
    model, expected = (
        load_model(str(tmp_path / "plus.evmodel")),
        np.load(shared(f"checkpoints/evt-plus/expected_{name}.npz")),
    )
    tokeniser, memory = model.tokeniser(SMALL), model.blank_memory()
    windows = [*tokeniser.feed(Events.of(*(expected[column] for column in "txyp"))), tokeniser.finish()]
    np.testing.assert_allclose(windows[20].tokens, expected["tokens_20"], atol=1e-6)
    for window, active, log_probabilities in zip(windows, expected["active"], expected["log_probs"], strict=True):
        scores, memory, _ = model.step(window, memory)
        assert window.positions.tolist() == (np.flatnonzero(active).tolist() if active.sum() >= 2 else [])
        if len(window.tokens):
            np.testing.assert_allclose(np.log(scores), log_probabilities, atol=1e-4)
    clip = read_all(shared("gestures/right_hand_wave/user02_fluorescent.npz"))
    assert started_gestures(model, [clip], SMALL)[0].label == "right_hand_wave"


def test_a_download_must_have_its_checksum(tmp_path, monkeypatch):
    (tmp_path / "DVS128/weights").mkdir(parents=True)
    for file in published_weights.FILES:
        (tmp_path / "DVS128" / file).write_bytes(b"bytes")
    with pytest.raises(InputError, match="checksum"):
        published_weights.download("DVS128", tmp_path, tmp_path.as_uri())
    monkeypatch.setitem(published_weights.CHECKSUMS, "DVS128", (hashlib.sha256(b"bytes").hexdigest(),) * 2)
    published_weights.download("DVS128", tmp_path, tmp_path.as_uri())
    assert (tmp_path / "model_weights.ckpt").read_bytes() == b"bytes"


def test_another_folder_is_refused(torch, tmp_path, capsys):
    assert_one_line_error(evp(capsys, "import", tmp_path, "--out", tmp_path / "a.evmodel"), "all_params.json")
