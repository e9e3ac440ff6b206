"""Labelled sequences of crops, one for each region that the tracker follows through a simulated scene."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np

from evstream.conditioning.conditioner import Conditioner, FilterSettings
from evstream.events import Events, Size
from evt_ros.labels import LABELS, NONE
from evt_ros.network.shape import IS_PERSON, LANDMARKS, LOG_METRE, MOVEMENT, POSE_SIZE
from evt_ros.simulation.clip import FRAME_US, Clip
from evt_ros.simulation.scenes import Scene
from evt_ros.tokens.activity import BLOCK
from evt_ros.tokens.region_cropper import CameraTurn, CropSettings, CropWindow, RegionCrop, RegionCropper, cell_size
from evt_ros.tokens.regions import MOST_REGIONS
from evt_ros.training.movement import movements

PIXEL_STEPS = 20  # Crops are kept as bytes, in this many steps a unit.
_EVIDENCE_SECONDS = 0.5  # How long a gesture takes to show.
_ECHO_SECONDS, _SETTLE_SECONDS = 0.3, 0.3  # After a gesture its label holds for a while, and then any answer does.
_HAND_METRES, _TRUNK_METRES = 0.25, 0.35
_SAMPLED_EVENTS = 4_000
_FARTHEST = 6.5  # Radii. A crop shows nothing beyond.


@dataclass(frozen=True)
class Track:
    """Arrays over a region's windows."""

    crops: np.ndarray
    contexts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    poses: np.ndarray  # NaN where unknown.

    def __len__(self) -> int:
        return len(self.labels)


def joined(tracks: list[Track]) -> dict[str, np.ndarray]:
    """End to end. `firsts` says where each begins."""
    windows = {own.name: np.concatenate([getattr(track, own.name) for track in tracks]) for own in fields(Track)}
    return windows | {"firsts": np.cumsum([0, *map(len, tracks[:-1])])}


def windows_of(events: Events, size: Size, settings: CropSettings, turn: CameraTurn | None = None) -> list[CropWindow]:
    """Filtered as a node would."""
    cropper, runs = RegionCropper(settings, size, turn), filter(None, Conditioner(size, FilterSettings()).runs(events))
    return [window for run in runs for window in cropper.feed(run.events, run.until)]


def tracks_of(scene: Scene, settings: CropSettings, labels: Sequence[str] = LABELS) -> list[Track]:
    first = scene.clips[0]
    if not (windows := windows_of(scene.events, first.size, settings, first.turning.warp if first.turning else None)):
        return []
    truths, rows = [_Truth(clip, windows, labels) for clip in scene.clips], defaultdict(list)
    for index, window in enumerate(windows):
        for crop in window.crops:
            truth = max(truths, key=lambda truth: truth.events[index, crop.slot])
            share, label, weight = truth.hands[index, crop.slot], truth.labels[index], truth.weights[index]
            if label != labels.index(NONE) and share < 0.25:
                # It is another part of the one who gestures, or the rim of their hands.
                label, weight = labels.index(NONE), 0.3 * (share < 0.05)
            if any(own is not truth and own.is_gesturing_in(index, crop) for own in truths):
                weight = 0
            pixels = cv2.convertScaleAbs(crop.pixels.reshape(settings.side, -1), alpha=PIXEL_STEPS)
            rows[crop.id].append(
                (pixels.reshape(crop.pixels.shape), crop.context, label, weight, truth.pose(index, crop))
            )
    kinds = np.uint8, np.float32, np.int64, np.float32, np.float32
    return [Track(*map(np.array, zip(*own, strict=True), kinds)) for own in rows.values()]


class _Truth:
    """What one clip shows in each window, and which regions its events fall in."""

    def __init__(self, clip: Clip, windows: list[CropWindow], labels: Sequence[str]) -> None:
        self._clip, self._none = clip, labels.index(NONE)
        ends = np.array([window.end for window in windows])
        self._landmarks = clip.landmarks[(ends // FRAME_US).clip(0, len(clip.landmarks) - 1)]
        self._movements = movements(clip, ends)
        self.labels, self.weights = np.full(len(ends), self._none), np.ones(len(ends))
        seconds = ends / 1e6
        for label, start, end in clip.gestures():
            self.weights[(seconds > start - 0.1) & (seconds < end + _ECHO_SECONDS + _SETTLE_SECONDS)] = 0
            during = (seconds > start + 0.1) & (seconds <= end + _ECHO_SECONDS)
            self.labels[during] = labels.index(label)
            self.weights[during] = ((seconds[during] - start) / _EVIDENCE_SECONDS).clip(max=1)
        self._count_events(windows, ends)

    def _count_events(self, windows: list[CropWindow], ends: np.ndarray) -> None:
        """Per window and slot: `events` counts the clip's, and `hands` is the share of those round a wrist."""
        clip, block = self._clip, BLOCK * cell_size(self._clip.size)
        step = len(clip.events) // _SAMPLED_EVENTS + 1
        events = clip.events[: int(clip.events.t.searchsorted(ends[-1])) : step]
        index = ends.searchsorted(events.t, "right")
        slots = np.stack([window.owners for window in windows])[index, events.y // block, events.x // block]
        offsets = (self._landmarks[index] - np.stack([events.x, events.y], 1)[:, None]) / clip.pixels_per_metre
        speeds = np.linalg.norm(np.diff(self._landmarks[:, 1:], axis=0, prepend=self._landmarks[:1, 1:]), axis=2)
        speeds = cv2.blur(speeds, (1, 7))
        is_near = (offsets[:, 1:] ** 2).sum(2) < _HAND_METRES**2
        at_a_hand = (is_near & (speeds >= 0.3 * speeds.max(1, keepdims=True))[index]).any(1)
        if np.isnan(clip.pixels_per_metre):
            at_a_hand[:] = True

        def counted(chosen: np.ndarray) -> np.ndarray:
            places = (index * (MOST_REGIONS + 1) + slots)[chosen]
            counts = np.bincount(places, minlength=len(ends) * (MOST_REGIONS + 1)).reshape(len(ends), -1)
            return cv2.blur(counts * float(step), (1, 5))

        self.events, hands = counted(slots > 0), counted(at_a_hand)
        self.hands = hands / (hands.sum(1, keepdims=True) + 1e-9)
        self._own = self.events
        if clip.shows_background:
            self._own = counted(is_near.any(1) | (np.abs(offsets[:, 0, 0]) < _TRUNK_METRES))

    def is_gesturing_in(self, index: int, crop: RegionCrop) -> bool:
        return bool(self.labels[index] != self._none and self.hands[index, crop.slot] > 0.25)

    def pose(self, index: int, crop: RegionCrop) -> np.ndarray:
        pose, (x, y, radius) = np.full(POSE_SIZE, np.nan), crop.view
        is_own = self._own[index, crop.slot] > 0.3 * self.events[index, crop.slot]
        pose[IS_PERSON] = is_own and np.isfinite(self._clip.pixels_per_metre)
        if pose[IS_PERSON]:
            pose[LOG_METRE] = np.log(self._clip.pixels_per_metre / radius)
            pose[LANDMARKS] = ((self._landmarks[index] - (x, y)) / radius).clip(-_FARTHEST, _FARTHEST).ravel()
            pose[MOVEMENT] = self._movements[index]
        return pose
