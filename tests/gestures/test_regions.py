"""The region tracker and the crops, on drawn shapes."""

import numpy as np
import pytest

from evstream.events import Events, Size
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evt_ros.simulation.clip import Turning
from evt_ros.tokens.region_cropper import CropSettings, RegionCropper
from support import random_events

WIDE, SECONDS = Size(320, 128), 3


def blob(path, width=10, height=16, rate=30_000, seed=0):
    """Events in a box round the pixel that `path` gives for each second."""
    rng = np.random.default_rng(seed)
    t = np.sort(rng.random(rate * SECONDS)) * SECONDS
    x, y = (
        middle + side * rng.uniform(-0.5, 0.5, len(t)) for middle, side in zip(path(t), (width, height), strict=True)
    )
    return Events.of(t * 1e6, x, y, t > 0).where((x >= 0) & (x < WIDE.width))


def waving_at(x, y=50, reach=8):
    return blob(lambda t: (x + reach * np.sin(12 * t), y), seed=x)


def windows(*parts, size=WIDE, turn=None):
    return RegionCropper(CropSettings(), size, turn).feed(interference.mixed(*parts))


def id_at(window, x, y):
    slot = window.owners[y // 3, x // 3]
    return next((crop.id for crop in window.crops if crop.slot == slot), None)


@pytest.mark.parametrize("hertz", [0.05, 0.5, 5])
def test_noise_makes_no_region_and_hides_none(hertz):
    noise = interference.background_noise(WIDE, SECONDS * 10**6, hertz, Rng(0))
    assert not any(window.crops for window in windows(noise)[3:])
    assert {len(window.crops) for window in windows(noise, waving_at(99))[3:]} == {1}


def test_six_who_stand_apart_are_followed_and_a_seventh_is_left_out():
    places = range(24, 320, 45)
    later = windows(*map(waving_at, places))[5:]
    assert len({tuple(id_at(window, x, 50) for x in places) for window in later}) == 1
    assert len({id_at(later[-1], x, 50) for x in places} - {None}) == len(later[-1].crops) == 6


def test_hands_that_meet_become_one_region():
    hands = [
        blob(lambda t, side=side: (160 + side * (24 + 20 * np.cos(12 * t)), 50), seed=side + 1) for side in (-1, 1)
    ]
    found = windows(*hands)
    assert len(found[0].crops) == 2 and {len(window.crops) for window in found[12:]} == {1}
    assert [window.merged for window in found if window.merged] in ([{1: 2}], [{2: 1}])


@pytest.mark.parametrize("speed", [70, -70, 100])
def test_both_keep_their_ids_when_one_walks_past_the_other(speed):
    def walk(t):
        return 160 + speed * (t - 1.5), 64

    found = windows(waving_at(160), blob(walk, 18, 90, 120_000))
    first, last = ([id_at(own, 160, 50), id_at(own, int(walk(own.end / 1e6)[0]), 64)] for own in (found[6], found[-3]))
    assert first == last and None not in first and first[0] != first[1]


def test_a_crop_does_not_show_where_it_was_cut():
    hand = waving_at(90)
    here, there = (windows(Events.of(hand.t, hand.x + shift, hand.y, hand.p))[-1].crops[0] for shift in (0, 120))
    assert there.box[0] == here.box[0] + 120
    np.testing.assert_allclose(there.pixels, here.pixels, atol=0.02)
    np.testing.assert_allclose(there.context, here.context, atol=1e-4)


def test_a_gyro_sets_the_scenery_of_a_turning_camera_aside():
    turning = Turning(np.array([0, 0.1, 0]), 450, WIDE)
    posts = [blob(lambda t, x=x: (x - 45 * t, 64), 3, 120, 40_000, x) for x in range(40, 460, 40)]
    hand = blob(lambda t: (260 - 45 * t + 10 * np.sin(12 * t), 50))

    def hands_share(turn):
        crops = windows(hand, *posts, turn=turn)[-1].crops
        return sum(crop.mass for crop in crops if abs(crop.view.x - 127) < 20) / sum(crop.mass for crop in crops)

    assert hands_share(turning.warp) > 0.7 and hands_share(turning.warp) > hands_share(None)


@pytest.mark.parametrize("seed", range(12))
def test_any_sensor_and_any_events_give_finite_crops(seed):
    rng = np.random.default_rng(seed)
    size = Size(*rng.choice([1, 2, 7, 33, 128, 347, 2048], 2).tolist())
    patch = random_events(20_000, Size(min(size.width, 9), min(size.height, 9)), 500_000, seed)
    turning = Turning(rng.normal(0, 10.0 ** rng.integers(-2, 3), 3), 100, size)
    found = windows(patch, random_events(3000, size, 500_000, seed), size=size, turn=turning.warp if seed % 2 else None)
    assert len(found) == 6
    assert all(np.isfinite([*crop.pixels.flat, *crop.context, *crop.box]).all() for own in found for crop in own.crops)
