"""The ImageNet start, from a tiny stand-in with timm's names."""

import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from evlayout_ros.training.hub import read_safetensors, weights_file
from evp.recipes import make_task, read_recipe
from evstream.errors import InputError
from support import assert_one_line_error, evp

SMALL = [
    "network={widths: [8, 16], windows: [8, 8], attention_blocks: [1, 1], local_blocks: [0, 0], wide_heads: false}",
    "network={decoder_attention_blocks: [1], decoder_local_blocks: [0], classifier_width: 8}",
]


def published(folder):
    shapes = {"patch_embed.proj": (8, 3, 4, 4), "patch_embed.norm": (8,), "layers.1.downsample.norm": (32,)}
    for stage, width in enumerate((8, 16)):
        layers = {"norm1": (width,), "attn.qkv": (3 * width, width), "attn.proj": (width, width), "norm2": (width,)}
        layers |= {"mlp.fc1": (4 * width, width), "mlp.fc2": (width, 4 * width)}
        shapes |= {f"layers.{stage}.blocks.0.{name}": shape for name, shape in layers.items()}
    shapes = {f"{name}.{part}": own[:end] for name, own in shapes.items() for part, end in (("weight", 4), ("bias", 1))}
    shapes["layers.1.downsample.reduction.weight"] = 16, 32
    shapes |= {f"layers.{stage}.blocks.0.attn.relative_position_bias_table": (13 * 13, 1) for stage in (0, 1)}
    random, header, data = np.random.default_rng(0), {"__metadata__": {"format": "pt"}}, b""
    arrays = {name: random.random(shape, np.float32) for name, shape in shapes.items()}
    for name, own in arrays.items():
        header[name] = {"dtype": "F32", "shape": own.shape, "data_offsets": [len(data), len(data) + own.nbytes]}
        data += own.tobytes()
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    return arrays


def test_the_weights_land_in_the_encoder_and_its_mirror(tmp_path, torch):
    arrays = published(tmp_path)
    ours, plain = (
        make_task(*read_recipe("layout_paper", [*SMALL, f"imagenet={source}"])).layout.fields.state_dict()
        for source in (tmp_path, "none")
    )
    for name, own in ours.items():
        if any(part in name for part in ("embedding", "encoder", "merges", "decoder")) and "sffm" not in name:
            is_copy = any(np.array_equal(own, array) for array in arrays.values())
            assert is_copy or name.endswith(("position_bias", "proj.weight")), name
            assert not torch.equal(own, plain[name])
    for part in ("encoder", "decoder"):
        np.testing.assert_array_equal(
            ours[f"backbone.{part}.0.0.feed_forward.0.bias"], arrays["layers.0.blocks.0.norm2.bias"]
        )
    np.testing.assert_allclose(ours["embedding.proj.weight"].sum(1), arrays["patch_embed.proj.weight"].sum(1), 1e-5)
    table = arrays["layers.1.blocks.0.attn.relative_position_bias_table"].reshape(13, 13)
    np.testing.assert_allclose(
        ours["backbone.encoder.1.0.position_bias"].reshape(15, 15)[::7, ::7], table[::6, ::6], 1e-4
    )


@pytest.mark.parametrize(
    "data", [None, b"", b"\x80\x02a pickle", b"\x02" + bytes(7) + b"[]", b"\x02" + bytes(7) + b"{}"]
)
def test_a_folder_without_usable_weights_is_refused(data, tmp_path, capsys, torch):
    if data is not None:
        (tmp_path / "model.safetensors").write_bytes(data)
    changes = [f"--set={change}" for change in (*SMALL, f"imagenet={tmp_path}")]
    assert_one_line_error(evp(capsys, "train", "layout_paper", *changes, "--out", tmp_path / "m"), "imagenet=none")


def test_a_name_is_downloaded_once_and_a_broken_download_is_not_kept(tmp_path, monkeypatch):
    arrays = published(folder := tmp_path / "timm/swin/resolve/main")
    whole = (file := folder / "model.safetensors").read_bytes()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        file.write_bytes(whole[:-4])
        for name, words in (("timm/swin", "not a usable"), ("timm/other", "404"), ("timm/../swin", "neither")):
            with pytest.raises(InputError, match=words):
                weights_file(name)
        file.write_bytes(whole)
        path = weights_file("timm/swin")
        file.unlink()
        assert weights_file("timm/swin") == path and read_safetensors(path).keys() == arrays.keys()
        server.shutdown()
