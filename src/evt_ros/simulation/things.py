"""Things that move and are no person. Each kind is a way to move, given to a random shape or pattern."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from evstream.events import Events, Size
from evstream.simulation.rng import Rng
from evstream.simulation.sensor import Pixels
from evt_ros.simulation.clip import (
    CHUNK,
    Clip,
    clip_without_person,
    filmed,
    filmed_strokes,
    mover_for,
    random_background,
)
from evt_ros.simulation.motion import Mover

# A rigid shape is (stroke, 4) complex numbers: both ends, then both radii. In motion it is (time, stroke, 4).


def _shape(rng: Rng, length: float) -> np.ndarray:
    """Mostly something on a rod along x from the origin: a ball, a plate, a blade, a bunch of sticks."""
    rod, head = rng.log_between(0.015, 0.2), rng.log_between(0.06, 0.45)
    parts: list[list[complex]] = (
        [[-rng.between(0, 0.3), 1, rod, rod * rng.log_between(0.4, 2.5)]] if rng.happens(0.75) else []
    )
    for _ in range(rng.one_of([0, 1, 2, 5], [0.25, 0.5, 0.15, 0.1]) or int(not parts)):
        at, span = rng.one_of([1, rng.between(0.3, 1)]), complex(rng.around(0, 1), rng.around(0, 1)) * head
        span *= rng.one_of([0.01, 1])
        parts.append(
            [at - span / 2, at + span / 2, *[head * rng.log_between(0.25 if abs(span) > 0.02 else 0.8, 1)] * 2]
        )
    return np.array(parts, complex) * length


def _moved(shape: np.ndarray, angle: np.ndarray, shift: np.ndarray | complex = 0) -> np.ndarray:
    moving = np.tile(shape, (len(angle), 1, 1))
    moving[..., :2] = moving[..., :2] * np.exp(1j * angle)[:, None, None] + np.reshape(shift, (-1, 1, 1))
    return moving


def _phase(mover: Mover, slowest: float, fastest: float) -> np.ndarray:
    """A motor or a pendulum keeps time. The wind does not."""
    rng = mover.rng
    if rng.happens(0.2):
        return mover.phase(slowest, fastest)
    return math.tau * rng.log_between(slowest, fastest) * mover.t + rng.between(0, math.tau)


def _to_and_fro(mover: Mover) -> np.ndarray:
    wave = np.sin(_phase(mover, 0.4, 3.5))
    return mover.rng.one_of([wave, np.arcsin(wave) / 1.57, np.tanh(2 * wave)], [0.7, 0.2, 0.1])


def swing(mover: Mover, length: float) -> np.ndarray:
    rng = mover.rng
    rest = rng.one_of([-math.pi / 2, math.pi / 2, rng.between(0, math.tau)], [0.5, 0.25, 0.25]) + rng.around(0, 0.15)
    angle = rest + rng.log_between(0.1, 1.2) * _to_and_fro(mover)
    parts = [_moved(_shape(rng, length), angle)]
    if rng.happens(0.15):
        parts.append(_moved(_shape(rng, length), angle * rng.sign(), length * rng.between(0.5, 1.5)))
    return np.concatenate(parts, 1)


def spin(mover: Mover, length: float) -> np.ndarray:
    rng = mover.rng
    shape, blades = _shape(rng, length * 0.6), rng.one_of([1, 2, 3, 4, 6, 9], [0.5, 0.12, 0.15, 0.1, 0.08, 0.05])
    angle = rng.sign() * _phase(mover, 0.3, 2.5 if blades == 1 else 9)
    moving = np.concatenate([_moved(shape, angle + math.tau * blade / blades) for blade in range(blades)], 1)
    squash = rng.one_of([1, rng.between(0.15, 1)])
    moving[..., :2] = (moving[..., :2].real + 1j * squash * moving[..., :2].imag) * 1j ** rng.count(0, 1)
    return moving


def slide(mover: Mover, length: float) -> np.ndarray:
    """One thing or two, along a line or round an ellipse."""
    rng, still = mover.rng, np.zeros(len(mover.t))
    way = _to_and_fro(mover) if rng.happens(0.6) else np.exp(1j * rng.sign() * _phase(mover, 0.4, 2.2))
    way = way * length * rng.between(0.15, 0.6) * rng.one_of([1, 1j, np.exp(1j * rng.between(0, math.tau))])
    shape, angle = _shape(rng, length * rng.between(0.15, 0.6)), still + rng.between(0, math.tau)
    pair = [_moved(shape, math.pi - angle, length * rng.between(0.4, 1.2) - way)] if rng.happens(0.3) else []
    return np.concatenate([_moved(shape, angle, way), *pair], 1)


def bounce(mover: Mover, length: float) -> np.ndarray:
    rng, parts = mover.rng, []
    for index in range(rng.one_of([1, 1, 2, 3])):
        height = 1 - (_phase(mover, 0.7, 3.5) / math.pi % 2 - 1) ** 2
        place = length * (0.4 * index + rng.around(0, 0.2) * mover.t - 1j * rng.between(0.3, 1) * height)
        parts.append(_moved(_shape(rng, length * rng.between(0.1, 0.4)), rng.around(0, 1) * mover.t, place))
    return np.concatenate(parts, 1)


def rustle(mover: Mover, length: float) -> np.ndarray:
    """A plant, a mobile, a pet's tail: parts that sway with one draught, each in its own way."""
    rng, parts = mover.rng, []
    hertz, lean = rng.log_between(0.5, 3), rng.one_of([-1.57, 1.57, rng.between(0, math.tau)])
    draught = mover.wander(hertz, 1)[:, 0] * rng.log_between(0.05, 0.5)
    for _ in range(rng.count(1, 7)):
        angle = lean + rng.around(0, 0.6) + draught + mover.wander(hertz, 1)[:, 0] * rng.between(0, 0.2)
        parts.append(_moved(_shape(rng, length * rng.between(0.3, 1)), angle, length * rng.around(0, 0.15)))
    return np.concatenate(parts, 1)


def bend(mover: Mover, length: float) -> np.ndarray:
    """A chain of links that each swing on the last: a rope, a tail, a toy, a robot's arm."""
    rng, parts, joint = mover.rng, [], np.zeros(len(mover.t), complex)
    angle, phase, links = rng.between(0, math.tau) + 0 * mover.t, _phase(mover, 0.4, 3), rng.count(2, 4)
    for _ in range(links):
        angle = angle + rng.around(0, 0.5) + rng.log_between(0.05, 0.7) * np.sin(phase + rng.around(0, 1))
        own = 1.3 * length / links * rng.between(0.6, 1.3)
        parts.append(_moved(_shape(rng, own), angle, joint))
        joint = joint + own * np.exp(1j * angle)
    return np.concatenate(parts, 1)


def roam(mover: Mover, length: float) -> np.ndarray:
    """Balloons, moths, fish or spots of light, each on its own erratic way."""
    rng, parts, hertz = mover.rng, [], mover.rng.log_between(0.4, 2.5)
    for _ in range(rng.one_of([1, 1, 2, 3, 6])):
        place = length * ((mover.wander(hertz, 2) * rng.arrays.uniform(0.03, 0.3, 2)) @ (1, 1j) + rng.around(0, 0.3))
        angle = rng.between(0, math.tau) + mover.wander(hertz, 1)[:, 0] * rng.between(0, 0.6)
        parts.append(_moved(_shape(rng, length * rng.between(0.1, 0.5)), angle, place))
    return np.concatenate(parts, 1)


def crank(mover: Mover, length: float) -> np.ndarray:
    rng = mover.rng
    angle, throw = rng.sign() * _phase(mover, 0.5, 2.5), length * rng.between(0.15, 0.4)
    pin = throw * np.exp(1j * angle)
    rod = -np.arcsin(pin.imag / length)
    moving = np.concatenate([_moved(_shape(rng, throw), angle), _moved(_shape(rng, length), rod, pin)], 1)
    moving[..., :2] *= np.exp(1j * rng.between(0, math.tau))
    return moving


def figure_of_eight(mover: Mover, length: float) -> np.ndarray:
    rng, phase = mover.rng, _phase(mover, 0.4, 1.5)
    way = length * (0.5 * np.sin(phase) + 1j * rng.between(0.1, 0.4) * np.sin(2 * phase))
    return _moved(_shape(rng, length * rng.between(0.2, 0.5)), rng.around(0, 0.5) * np.cos(phase), way)


def drip(mover: Mover, length: float) -> np.ndarray:
    rng, parts = mover.rng, []
    for _ in range(rng.count(1, 10)):
        fall = (_phase(mover, 1, 3) / math.tau % 1) ** 2
        place = length * (rng.around(0, 0.3) + 1j * (1.5 * fall - 0.7))
        parts.append(_moved(_shape(rng, length * rng.between(0.05, 0.2)), 0 * fall + 1.57, place))
    return np.concatenate(parts, 1)


def _pattern(rng: Rng, size: Size) -> np.ndarray:
    """Stripes, rows of text, blotches or a picture."""
    if rng.happens(0.3):
        return random_background(size, rng, busy=True)
    grid = [max(int(side / rng.log_between(2, 25)), 1) if rng.happens(0.85) else 1 for side in size[::-1]]
    values = rng.arrays.normal(0, rng.log_between(0.15, 0.9), grid).astype(np.float32)
    return cv2.resize(values, size, interpolation=rng.one_of([cv2.INTER_NEAREST, cv2.INTER_CUBIC]))


def scroll(mover: Mover, size: Size) -> Iterator[np.ndarray]:
    """A screen or a belt, with cuts."""
    rng = mover.rng
    way = rng.one_of([mover.t, _to_and_fro(mover) / 4, mover.wander(1, 1)[:, 0] / 3]) * rng.log_between(8, 120)
    way = way * rng.one_of([1, -1, 1j, -1j, np.exp(1j * rng.between(0, math.tau))])
    pattern, cuts = _pattern(rng, size), rng.one_of([0, rng.log_between(0.005, 0.2)])
    for shift in way:
        pattern = _pattern(rng, size) if rng.happens(cuts) else pattern
        yield cv2.warpAffine(
            pattern, np.array([[1, 0, shift.real], [0, 1, shift.imag]]), size, borderMode=cv2.BORDER_WRAP
        )


def flutter(mover: Mover, size: Size) -> Iterator[np.ndarray]:
    """A curtain, a flag, water or steam: a wave runs through a pattern."""
    rng, (x, y) = mover.rng, np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size))
    pattern, hem = _pattern(rng, size), rng.one_of([x / size.width, y / size.height, 1 - y / size.height])
    lag = x * rng.around(0, 0.1) + y * rng.around(0, 0.06)
    reach, slant = hem * rng.log_between(1.5, 16), rng.one_of([0, 0, 1, rng.between(0, 1)])
    along, across = reach * np.cos(lag), reach * np.sin(lag)
    for angle in _phase(mover, 0.4, 3).tolist():
        bend = along * math.sin(angle) + across * math.cos(angle)
        yield cv2.remap(pattern, x + bend * (1 - slant), y + bend * slant, cv2.INTER_LINEAR, borderValue=0)


def blink(mover: Mover, size: Size) -> Iterator[np.ndarray]:
    """Lamps, alone or in turn, and what they light."""
    rng, phase = mover.rng, _phase(mover, 0.4, 8)
    lamps = [(_pattern(rng, size) - rng.between(0, 0.3)).clip(0) * 2 for _ in range(rng.count(1, 3))]
    for angle in phase.tolist():
        yield (
            sum(lamp * math.tanh(6 * math.sin(angle + 2.1 * index)) for index, lamp in enumerate(lamps)) + 0 * lamps[0]
        )


def pulse(mover: Mover, size: Size) -> Iterator[np.ndarray]:
    """A picture that swells and shrinks."""
    pattern = _pattern(mover.rng, size)
    for zoom in np.exp(_to_and_fro(mover) * mover.rng.between(0.1, 0.5)).tolist():
        yield cv2.warpAffine(pattern, cv2.getRotationMatrix2D((size.width / 2, size.height / 2), 0, zoom), size)


_RIGID: dict[str, Callable[[Mover, float], np.ndarray]] = {
    own.__name__: own for own in (swing, spin, slide, bounce, rustle, bend, roam, crank, figure_of_eight, drip)
}
_PICTURES: dict[str, Callable[[Mover, Size], Iterator[np.ndarray]]] = {
    own.__name__: own for own in (scroll, flutter, blink, pulse)
}
TRAINED_THINGS = {
    "swing": 5,
    "spin": 4,
    "slide": 4,
    "bounce": 1.5,
    "rustle": 1.5,
    "bend": 2.5,
    "roam": 2,
    "scroll": 1.5,
    "flutter": 1.5,
    "blink": 1,
}
HELD_OUT_THINGS = tuple(kind for kind in (*_RIGID, *_PICTURES) if kind not in TRAINED_THINGS)


def thing_clip(seconds: float, rng: Rng, size: Size = Size(128, 128), kind: str = "") -> Clip:
    """Of `kind`, or of one that training uses."""
    kind = kind or rng.one_of(list(TRAINED_THINGS), list(TRAINED_THINGS.values()))
    mover = mover_for(seconds, rng)
    events = _rigid_events(kind, mover, size) if kind in _RIGID else _picture_events(kind, mover, size)
    if rng.happens(0.25):  # It is switched on.
        events = events[int(events.t.searchsorted(rng.between(0, 0.4) * seconds * 1e6)) :]
    return clip_without_person(events, size, round(mover.t[-1] * 1e6))


def _rigid_events(kind: str, mover: Mover, size: Size) -> Events:
    rng = mover.rng
    moving = _RIGID[kind](mover, rng.log_between(0.12, 0.75) * min(size))
    ends = moving[..., :2] - moving[..., :2].mean()
    ends += complex(rng.between(0.3, 0.7) * size.width, rng.between(0.3, 0.7) * size.height)
    if kind in TRAINED_THINGS and rng.happens(0.25):  # A second one, as part of the same machine or just behind it.
        other = rng.one_of([swing, spin, slide, bend])(mover, rng.log_between(0.1, 0.5) * min(size))
        place = ends.mean() + complex(rng.around(0, 0.13), rng.around(0, 0.13)) * min(size)
        ends = np.concatenate([ends, other[..., :2] - other[..., :2].mean() + place], 1)
        moving = np.concatenate([moving, other], 1)
    rows = np.zeros((*moving.shape[:2], 12), np.float32)
    rows[..., 0:4:2], rows[..., 1:4:2], rows[..., 4:6] = ends.real, ends.imag, moving[..., 2:].real
    brightness = rng.sign() * rng.between(0.4, 2) + rng.arrays.normal(0, rng.one_of([0, 0.5]), moving.shape[1])
    shading = rng.one_of([0, rng.between(0, 0.6)])
    rows[..., 7], rows[..., 8:11] = (
        brightness,
        (rng.one_of([0, rng.log_between(0.02, 0.5)]), rng.between(1, 5), shading),
    )
    background = random_background(size, rng) * rng.one_of([0, 1], [0.3, 0.7])
    return filmed_strokes(rows, background, rng)


def _picture_events(kind: str, mover: Mover, size: Size) -> Events:
    rng = mover.rng
    own = Size(*(min(max(int(rng.log_between(0.12, 0.8) * min(size)), 4), side) for side in size))
    frames = _PICTURES[kind](mover, own)
    counts = (min(CHUNK, len(mover.t) - first) for first in range(0, len(mover.t), CHUNK))
    events = filmed((np.stack([next(frames) for _ in range(count)]) for count in counts), Pixels.random(rng), rng)
    left, top = (rng.count(0, whole - part) for whole, part in zip(size, own, strict=True))
    return Events.of(events.t, events.x + left, events.y + top, events.p)
