"""evp train"""

import argparse
import os
from dataclasses import asdict
from pathlib import Path

import cv2
import yaml

from evp import options as shared
from evp.recipes import TRAINING_TASKS, make_task, read_recipe
from evstream.errors import InputError, one_line
from evstream.extras import require_training
from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import load_weights
from evstream.outputs import new_output, refuse_existing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", help="a YAML file, or the name of one in config/recipes")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="the model to write; FILE.checkpoint lets the same command resume",
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help="the data set, for a recipe that needs one")
    parser.add_argument("--scenery", type=Path, metavar="DIR", help="photographs and furniture for simulated rooms")
    parser.add_argument("--motions", type=Path, metavar="DIR", help="BVH motion captures for simulated people")
    parser.add_argument(
        "--cache-scenes", action="store_true", help="keep simulated scenes on disk, for later runs with the same seed"
    )
    parser.add_argument(
        "--workers",
        type=shared.between(0, 1024),
        help="processes that make examples (default: half the cores, or with a GPU all but one)",
    )
    parser.add_argument("--from", dest="start", type=Path, metavar="MODEL", help="start from this model's weights")
    parser.add_argument(
        "--minutes", type=shared.between(1e-3, 1e7), default=float("inf"), help="fit the schedule into this time"
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="change a setting, such as network.latents=32"
    )
    parser.add_argument("--device", choices=("cpu", "cuda"), help="default: a GPU if there is one")


def main(options: argparse.Namespace) -> None:
    torch = require_training()
    from evstream.training.trainer import Trainer, share_cores

    refuse_existing(options.out)
    options.out.parent.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch finds no GPU")
    if is_distributed := int(os.environ.get("WORLD_SIZE", 1)) > 1:
        if device == "cuda":
            torch.cuda.set_device(device := f"cuda:{os.environ['LOCAL_RANK']}")
        torch.distributed.init_process_group("gloo" if device == "cpu" else "nccl")

    kind, recipe = read_recipe(options.recipe, options.set)
    entry = TRAINING_TASKS[kind]
    options.start = options.start or entry.default_start(recipe)
    if start := ModelFile.load(options.start, entry.model_task) if options.start else None:
        _, recipe = read_recipe(options.recipe, options.set, entry.inherited(start))
    torch.manual_seed(recipe.schedule.seed)
    folders = {name: getattr(options, name) for name in ("data", "scenery", "motions")}
    task = make_task(kind, recipe, options.cache_scenes, **folders)
    if start:
        try:
            load_weights(task.network, start.weights)
        except RuntimeError as error:
            raise InputError(f"{options.start} does not fit the recipe's network: {one_line(error)}") from error
    sources = {name: path.resolve().name for name in (*folders, "start") if (path := getattr(options, name))}
    described = {"task": kind} | asdict(recipe) | sources
    checkpoint = options.out.with_name(options.out.name + ".checkpoint")
    trainer = Trainer(task, device, checkpoint, described)
    trainer.run(options.minutes, share_cores(device, options.workers, entry.are_workers_busy))
    if not is_distributed or torch.distributed.get_rank() == 0:
        model = task.model_file(described | {"trained_steps": trainer.step, "skipped_steps": trainer.skipped})
        comparison = entry.compare(task, start, model) if start else ""
        with new_output(options.out) as scratch:
            model.save(scratch)
        checkpoint.unlink(missing_ok=True)
        print(yaml.safe_dump({str(options.out): model.metrics}, sort_keys=False), end="")
        if comparison:
            print(comparison)
    if is_distributed:
        torch.distributed.destroy_process_group()
