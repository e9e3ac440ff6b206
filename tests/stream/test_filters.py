import numpy as np
import pytest

from evstream.conditioning.conditioner import Conditioner, FilterSettings
from evstream.events import Events
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evstream.simulation.sensor import Pixels, Sensor
from support import SMALL, assert_same, clip_of, cut_anywhere

DURATION = 2_500_000


def filtered(events, lux=None, cuts=0):
    conditioner = Conditioner(SMALL, FilterSettings())
    conditioner.lux = lux
    return Events.join(
        [run.events for part in cut_anywhere(events, cuts) for run in conditioner.runs(part) if run]
    ), conditioner


def kept_share(part, output):
    def keys(events):
        return ((events.t * 128 + events.x) * 128 + events.y) * 2 + events.p

    return np.isin(keys(part), keys(output)).mean()


def lamp(hertz):
    """The pixel-exact sensor, under a lamp whose reach fades across the picture."""
    reach = np.clip(np.linspace(0.5, -0.3, 128), 0, None)[:, None] * np.ones(128)
    frames = (reach * np.sin(2 * np.pi * hertz * step / 2000) for step in range(DURATION // 500))
    sensor = Sensor(Pixels(response_us=500), next(frames), 500, Rng("lamp"))
    return Events.join([sensor.watch(frame[None].astype(np.float32)) for frame in frames])


def circling_disc(contrast):
    """As large and as fast as a hand. `contrast` is in the sensor's thresholds."""
    x, y = np.meshgrid(np.arange(128), np.arange(128))
    angles = np.arange(DURATION // 4000) * 0.03
    discs = ((9 - np.hypot(x - 64 - 30 * np.cos(own), y - 64 - 30 * np.sin(own))).clip(0, 1) for own in angles)
    frames = np.array([disc * contrast * Pixels().threshold for disc in discs], np.float32)
    return Sensor(Pixels(refractory_us=100), frames[0], 4000, Rng("disc")).watch(frames[1:])


@pytest.mark.parametrize(("hertz", "contrast", "least_kept"), [(100, 10, 0.9), (120, 10, 0.9), (100, 2.5, 0.75)])
def test_flicker_goes_and_the_scene_stays(hertz, contrast, least_kept):
    scene, flicker = circling_disc(contrast), lamp(hertz)
    output, conditioner = filtered(interference.mixed(scene, flicker))
    print("flicker kept", kept_share(flicker, output), "scene kept", kept_share(scene, output))
    assert conditioner.flicker.hertz == hertz
    assert kept_share(flicker, output) < 0.1 and kept_share(scene, output) > least_kept


def test_hot_pixels_are_found_without_being_named():
    scene, hot = (circling_disc(5), interference.hot_pixels(SMALL, DURATION, 20, 1000, Rng(1)))
    output, conditioner = filtered(interference.mixed(scene, hot))
    assert 17 <= conditioner.hot.hot_pixels <= 20
    assert kept_share(hot, output) < 0.1 and kept_share(scene, output) > 0.99


def test_background_noise_is_removed_only_in_the_dark():
    scene, noise = clip_of("arm_roll").events, interference.background_noise(SMALL, DURATION, 1, Rng(2))
    events = interference.mixed(scene, noise)
    assert_same(filtered(events, lux=300)[0], events)
    dark = filtered(events, lux=10)[0]
    assert kept_share(noise, dark) < 0.25 and kept_share(scene, dark) > 0.85


def test_filters_do_not_depend_on_packet_cuts():
    rng = Rng(3)
    faults = (
        interference.hot_pixels(SMALL, DURATION, 9, 500, rng),
        interference.flicker(SMALL, DURATION, 100, 3, rng),
    )
    events = interference.mixed(clip_of("air_drums").events, *faults)
    whole = filtered(events, lux=5)[0]
    assert len(whole) < len(events)
    assert_same(filtered(events, lux=5, cuts=700)[0], whole)


def test_the_sensor_fires_once_per_threshold():
    frames = np.zeros((11, 4, 4), np.float32)
    frames[:, 1, 2], frames[:, 3, 0] = np.linspace(0, 2, 11), np.linspace(0, -1, 11)
    events = Sensor(Pixels(0.2, mismatch=0, refractory_us=0, response_us=1), frames[0], 1000, Rng(0)).watch(frames[1:])
    assert (np.diff(events.t) >= 0).all()
    assert ((events.x == 2) & (events.y == 1) & (events.p == 1)).sum() in (9, 10)
    assert ((events.x == 0) & (events.y == 3) & (events.p == 0)).sum() in (4, 5)
    assert len(events) <= 15
