"""The arrays that Ev-Layout's train.json names, as recovered from the authors' samples.

They are not what the paper describes. The picture is in effect one signed count image, and the maps
say only which patches of the sensor's top left corner are active. A model that was trained on those
arrays needs the same from a live camera.
"""

import numpy as np

from evstream.events import Events, Size

SIDE, CHANNELS = 256, slice(3, 5)
_CELLS, _WINDOW = 64, 8
_CLOCK_US = 1e6  # They divide by the time since the recording began, which we take to be a second.


def released_arrays(events: Events, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """The two channels that their network reads, and its plain and shifted maps."""
    cells = events.y.astype(int) * SIDE // size.height * SIDE + events.x.astype(int) * SIDE // size.width
    earlier = (4 * (events.t[-1:] - events.t) / _CLOCK_US).clip(0, 1)
    signs = 2.0 * events.p - 1
    picture = np.stack([np.bincount(cells, signs * share, SIDE**2) for share in (earlier, 1 - earlier)])
    if (filled := picture != 0).any():
        picture[filled] = (picture[filled] - picture[filled].mean()) / (picture[filled].std() + 1e-9)

    corner = events.inside(Size(SIDE, SIDE))
    active = np.bincount(corner.y // 4 * _CELLS + corner.x // 4, minlength=_CELLS**2).reshape(_CELLS, _CELLS) >= 4
    masks = np.stack([active, np.roll(active, (-3, -3), (0, 1))])
    windows = masks.reshape(2, _WINDOW, _WINDOW, _WINDOW, _WINDOW).transpose(0, 1, 3, 2, 4).reshape(2, _CELLS, _CELLS)
    return picture.reshape(2, SIDE, SIDE).astype(np.float32), np.float32(10) * (
        windows[..., None] & windows[..., None, :]
    )
