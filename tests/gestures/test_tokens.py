from dataclasses import replace

import numpy as np
import pytest

from evstream.events import Events, Size
from evt_ros.parameters import GestureParameters
from evt_ros.tokens.tokeniser import Tokeniser, TokenSettings
from evt_ros.tokens.upright_view import UprightView
from support import SMALL, clip_of

PAPER = TokenSettings(24_000, 12_000, 96_000, least_patches=1, most_tokens=999, focus=False, grid=(128, 128))


def events_of(*rows):
    return Events.of(*zip(*rows, strict=True))


def test_a_token_is_the_log_histogram_of_an_active_patch():
    active = [(0, 6, 12, 1), (1, 6, 12, 1), (13_000, 7, 12, 0), (13_001, 8, 13, 1)]
    too_few_pixels = [(14_000, 60, 60, 1), (14_001, 61, 60, 1), (14_002, 61, 60, 0)]
    (window,) = Tokeniser(PAPER, SMALL).feed(events_of(*active, *too_few_pixels), until=24_000)
    expected = np.zeros((6, 6, 2, 2))  # Column, row, bin, polarity.
    expected[0, 0, 0, 1], expected[1, 0, 1, 0], expected[2, 1, 1, 1] = np.log(3), np.log(2), np.log(2)
    assert window.positions.tolist() == [2 * 21 + 1]
    np.testing.assert_allclose(window.tokens, expected.reshape(1, 144), rtol=1e-6)


def test_a_window_grows_until_enough_patches_are_active():
    rows = [(t, x + step, 0, 1) for t, x in ((0, 0), (40_000, 30)) for step in range(3)]
    grown, quiet = Tokeniser(replace(PAPER, least_patches=2), SMALL).feed(events_of(*rows), until=150_000)
    assert (grown.start, grown.end, len(grown.tokens)) == (0, 48_000, 2)
    assert (quiet.end, len(quiet.tokens)) == (144_000, 0)


def test_the_focus_follows_the_larger_of_two_people():
    near, far = clip_of("left_arm_clockwise").events, clip_of("right_hand_wave", seed=1).events[::4]
    both = Events.join([near, Events.of(far.t, far.x // 2 + 230, far.y // 2, far.p)]).in_time_order()
    left, _, width, _ = Tokeniser(TokenSettings(), Size(300, 128)).feed(both)[-1].box
    assert 40 < left + width / 2 < 120 and left + width < 230


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_mounting_turns_events_upright_and_boxes_back(rotation, mirrored):
    view = UprightView(
        Size(100, 60), GestureParameters(rotation=rotation, mirrored=mirrored, region_of_interest="10 5 40 30")
    )
    picture = np.zeros((30, 40))
    picture[2, 3] = 1
    upright = np.rot90(picture, -rotation // 90)[:, :: -1 if mirrored else 1]
    events = view.events(events_of((0, 13, 7, 1), (1, 9, 7, 1), (2, 13, 35, 1)))
    assert view.size == upright.shape[::-1] and len(events) == 1 and upright[events.y[0], events.x[0]]
    assert (view.matrix @ (13.5, 7.5, 1)).tolist() == [events.x[0] + 0.5, events.y[0] + 0.5, 1]
    assert view.on_sensor((int(events.x[0]), int(events.y[0]), 1, 1)) == (13, 7, 1, 1)
