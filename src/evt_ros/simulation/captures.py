"""Captured movement, fitted to our body: whole for what is no gesture, or as the trunk under a gesture."""

import math
import re
import zlib
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from evstream.errors import InputError
from evstream.geometry.frames import turn
from evstream.simulation.rng import Rng
from evstream.tables import Table
from evt_ros.labels import NONE
from evt_ros.simulation.bvh import Capture, read_bvh
from evt_ros.simulation.motion import FOREARM, SHOULDER, UPPER_ARM, Arm, Arms, Mover, unit
from evt_ros.simulation.trunk import Trunk, chest_axes

_HELD_OUT_EVERY = 5
_LEG_METRES = 0.86
_GESTURE_WORDS = re.compile(r"wav(e|ing)|clap|applau|drum|guitar", re.IGNORECASE)
_CALM_TRIES = 12


class Motions:
    """A folder of BVH takes. A file's subject is its name up to the first underscore; every fifth is held out.

    Takes that show a gesture are left out. Those are known by their names, and by a table `motions.tsv`
    in or beside the folder, with the columns file, shows and label.
    """

    def __init__(self, folder: Path, held_out: bool = False) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; --motions takes a folder of BVH files")
        gestures = {
            Path(row["file"]).stem.lower()
            for table in (folder / "motions.tsv", folder.resolve().parent / "motions.tsv")
            if table.is_file()
            for _, row in Table(table, {name: name for name in ("file", "shows", "label")}).rows()
            if row["label"].lower() not in (NONE, "") or _GESTURE_WORDS.search(row["shows"])
        }
        self.takes = [
            path
            for path in sorted(folder.rglob("*.[bB][vV][hH]"))
            if not (path.name.startswith(".") or path.stem.lower() in gestures or _GESTURE_WORDS.search(path.stem))
            and (zlib.crc32(path.stem.partition("_")[0].encode()) % _HELD_OUT_EVERY == 0) == held_out
        ]
        if not self.takes:
            which = "held out from" if held_out else "left for"
            raise InputError(f"{folder} has no BVH take of a subject that is {which} training")

    def excerpt(self, seconds: float, rng: Rng) -> tuple[Capture, float, float]:
        """A take, where to start in it, and for how many of the seconds it lasts."""
        capture = scaled_capture(rng.one_of(self.takes))
        length = (len(capture.head) - 1) * capture.frame_seconds
        return capture, rng.between(0, max(length - seconds, 0)), min(seconds, length)

    def lively_excerpt(self, seconds: float, rng: Rng) -> tuple[Capture, float, float]:
        """Mostly one with raised and busy hands, since few of the others could be taken for a gesture."""
        return max(
            (self.excerpt(seconds, rng) for _ in range(rng.one_of([1, 3, 8]))), key=lambda own: _liveliness(*own)
        )

    def calm_trunk(self, mover: Mover) -> Trunk | None:
        """Of someone who could gesture meanwhile: upright, facing one way, and at a stroll at most."""
        for _ in range(_CALM_TRIES):
            capture, start, seconds = self.excerpt(mover.t[-1], mover.rng)
            if seconds == mover.t[-1]:
                trunk = fitted(capture, start + mover.t[::25], mover.rng)[0]
                steps = np.linalg.norm(np.diff(trunk.neck, axis=0), axis=1) / (mover.t[1] * 25)
                if trunk.axes[:, 1, 1].min() > 0.93 and trunk.axes[:, 2, 2].min() > 0.85 and steps.max(initial=0) < 0.6:
                    return fitted(capture, start + mover.t, mover.rng)[0]
        return None


def _liveliness(capture: Capture, start: float, seconds: float) -> float:
    """How far the wrists travel about the shoulders while they are above the hips."""
    arms = capture.arms[round(start / capture.frame_seconds) : round((start + seconds) / capture.frame_seconds) + 1]
    wrists = arms[:, :, 2] - arms[:, :, 0]
    return float((np.linalg.norm(np.diff(wrists, axis=0), axis=2) * (wrists[1:, :, 1] > -0.35)).sum())


@cache
def scaled_capture(path: Path) -> Capture:
    """In metres, for a body of our size."""
    capture = read_bvh(path)
    scale = _LEG_METRES / (np.linalg.norm(np.diff(capture.legs[0, 0], axis=0), axis=1).sum() + 1e-9)
    return Capture(capture.frame_seconds, *((part * scale).astype(np.float32) for part in capture[1:]))


def fitted(capture: Capture, t: np.ndarray, rng: Rng) -> tuple[Trunk, Arms]:
    """At the seconds `t`, moved so that on average the person stands at the origin and faces z."""
    frames = (t / capture.frame_seconds).astype(np.float32)
    head, arms, legs = (_resampled(part, frames) for part in capture[1:])
    shoulders, left = arms[:, :, 0].mean(1), arms[:, 0, 0] - arms[:, 1, 0]
    facing = turn(0, math.atan2(left[:, 2].mean(), left[:, 0].mean()), 0)
    head, arms, legs = ((part - shoulders.mean(0)) @ facing.T for part in (head, arms, legs))
    shoulders = arms[:, :, 0].mean(1)
    axes = chest_axes(arms[:, 0, 0] - arms[:, 1, 0], shoulders - legs[:, :, 0].mean(1))
    neck = shoulders - SHOULDER[1] * axes[:, 1]
    trunk = Trunk(neck, axes, neck + 0.2 * unit(unit(head - neck) + 0.5 * axes[:, 1]), legs.transpose(1, 2, 0, 3))
    bones, still = unit(np.diff(arms, axis=2) @ axes.transpose(0, 2, 1)[:, None]), np.zeros((len(t), 3))

    def arm(upper: np.ndarray, forearm: np.ndarray, hand: np.ndarray) -> Arm:
        elbow = SHOULDER + UPPER_ARM * upper
        thumb, openness = still + rng.arrays.normal((-0.5, 0.6, 0.4), 0.2), still[:, :1] + rng.between(0.1, 1)
        return Arm(elbow + FOREARM * forearm, elbow + (0.02, -0.02, -0.02), 0.8 * (hand - forearm), thumb, openness)

    return trunk, (arm(*bones[:, 0].transpose(1, 0, 2)), arm(*(bones[:, 1] * (-1, 1, 1)).transpose(1, 0, 2)))


def _resampled(points: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """By cubic interpolation, since straight steps between frames would jerk."""
    first = max(int(frames[0]) - 2, 0)
    flat = points[first : int(frames[-1]) + 4].reshape(-1, points[0].size)
    columns, rows = np.meshgrid(np.arange(flat.shape[1], dtype=np.float32), frames - np.float32(first))
    smooth = cv2.remap(flat, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return smooth.reshape(len(frames), *points.shape[1:]).astype(float)
