"""evp import"""

import argparse
import tempfile
from pathlib import Path

from evstream.extras import require_training
from evstream.outputs import new_output
from evt_ros.training.published_weights import CHECKSUMS, LICENCE, download


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", nargs="?", type=Path, help="holds all_params.json and the weights")
    source.add_argument("--download", choices=CHECKSUMS, help="fetch these from the authors' repository")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")


def main(options: argparse.Namespace) -> None:
    require_training()
    from evt_ros.training.importing import import_evt_plus

    print(f"{LICENCE}. The model file that holds them is under that licence too.")
    with new_output(options.out) as scratch, tempfile.TemporaryDirectory() as downloads:
        if options.download:
            download(options.download, Path(downloads))
        import_evt_plus(options.folder or Path(downloads)).save(scratch)
    print(f"Use it with gesture_model:={options.out}")
