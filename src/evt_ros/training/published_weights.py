"""Where the authors of EvT+ publish their weights, and what those must hash to."""

import hashlib
import urllib.request
from pathlib import Path

from evstream.errors import InputError, one_line

LICENCE = "EvT+ weights by Alberto Sabater, Luis Montesano and Ana C. Murillo, under GPL-3.0"
ADDRESS = "https://raw.githubusercontent.com/AlbertoSabater/EventTransformerPlus/b4625e1a566f791fbe7c91c0d97519bad0953f90/trained_models/clf_models"
FILES = ("all_params.json", "weights/model_weights.ckpt")
CHECKSUMS = {
    "DVS128": (
        "1ea2613d732bca2abef2e259b6de133183535e284bd9eb821d25de7c5fd90824",
        "02dc5d76cc2b0e6b3af3948a7a95e8f1e516dd2082f8b14848531c15976eb2b3",
    ),
    "DVS128_11CLS": (
        "96345fbbffe1d0e8467f7389657f4a8f93b6ef4589d7ae40f089cf397808c191",
        "a61cde6e211db466433be2533b85af7d0a1e9ff1a0442ac9f1364f15f35811ac",
    ),
    "SL_Animals_3Sets": (
        "f6beb6234f372db1469984b5458369453d5108e33fe1583ca11809afcc3168a0",
        "be71b5d60e0b6d90be5f09aa31f7eda842099d9be04ec4a1822eb5b65d01f023",
    ),
    "SL_Animals_4Sets": (
        "8d3227f275f826d93675f71988b9eda8dd9dad5f7de5bcd80501d2c6c3c5f696",
        "77f1c94beeee7399803a4fd29962296942273960891ad253bcd397663b9062dc",
    ),
}
_MOST_BYTES = 16 << 20


def download(name: str, folder: Path, address: str = ADDRESS) -> None:
    for file, checksum in zip(FILES, CHECKSUMS[name], strict=True):
        url = f"{address}/{name}/{file}"
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                data = response.read(_MOST_BYTES)
        except OSError as error:
            raise InputError(f"cannot download {url}: {one_line(error)}") from error
        if hashlib.sha256(data).hexdigest() != checksum:
            raise InputError(f"{url} does not have the checksum of the published file")
        (folder / Path(file).name).write_bytes(data)
