"""Describes how both wrists have lately moved, whatever the movement is called.

The network learns to give this description. So it keeps apart the many movements that are all `none`, and
teaching can pick one of them out from a few recordings.
"""

import numpy as np

from evt_ros.simulation.clip import FRAME_US, Clip

_PAST_US = np.arange(0, 900_000, 3 * FRAME_US)
_STILL_METRES, _TYPICAL_METRES = 0.008, 0.3


def movements(clip: Clip, ends: np.ndarray) -> np.ndarray:
    """(end, 14). For each wrist: its place, its reach across and down, its speed and its sense of turning.

    Then how much the two move alike, across and down. Across is outwards, so a mirror only swaps the wrists.
    """
    frames = ((ends[:, None] - _PAST_US) // FRAME_US).clip(0, len(clip.landmarks) - 1)
    wrists = (clip.landmarks[:, 1:] - clip.landmarks[:, :1])[frames] / clip.pixels_per_metre * ((1, 1), (-1, 1))
    places = wrists.mean(1)
    paths, steps = wrists - places[:, None], np.diff(wrists, axis=1)
    reaches = np.hypot(paths.std(1), _STILL_METRES)
    speeds = np.linalg.norm(steps, axis=3).mean(1) + _STILL_METRES / 5
    swept = (paths[:, 1:, :, 0] * steps[..., 1] - paths[:, 1:, :, 1] * steps[..., 0]).mean(1)
    turning = swept / speeds / np.linalg.norm(reaches, axis=2)
    each = np.dstack(
        [places / _TYPICAL_METRES, 0.7 * np.log(reaches / 0.03), 0.7 * np.log(speeds / 0.008), 2 * turning]
    )
    alike = (paths[:, :, 0] * paths[:, :, 1]).mean(1) / reaches.prod(1)
    return np.hstack([each.reshape(len(ends), -1), alike])
