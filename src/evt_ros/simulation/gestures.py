"""How people make the ten gestures."""

import math
from collections.abc import Callable
from dataclasses import astuple
from functools import partial

import numpy as np

from evt_ros.simulation.motion import FOREARM, SHOULDER, UPPER_ARM, Arm, Arms, Mover, eased, unit, vectors


def wave(mover: Mover, left: bool) -> Arms:
    rng = mover.rng
    joint = rng.one_of(["wrist", "elbow", "wide", "shoulder"], [0.22, 0.46, 0.22, 0.1])
    if joint == "shoulder":
        return mover.one_armed(_whole_arm_wave(mover), left)
    from_wrist, is_wide = joint == "wrist", joint == "wide"
    lift = rng.between(0.9, 2.0) if is_wide or rng.happens(0.15) else rng.between(0.25, 1.5)
    forwards = rng.between(0.05, 1.45)
    phase = mover.phase(0.9, 2.4) if is_wide else mover.phase(1.1, 3.2)
    reach = rng.between(*{"wrist": (0.05, 0.25), "elbow": (0.15, 0.65), "wide": (0.45, 1.15)}[joint])
    swing = mover.varied(reach) * np.sin(phase)
    upper = vectors(math.sin(lift) * math.cos(forwards), -math.cos(lift), math.sin(lift) * math.sin(forwards))
    follows = rng.between(0.2, 0.7) if lift > 1.5 else rng.between(-0.9, 0.4)
    elbow = SHOULDER + UPPER_ARM * unit(upper + vectors(swing * follows, swing * rng.around(0, 0.15), 0))
    lean = rng.between(-0.7 if is_wide else -0.35, 0.45) + swing  # Leaning inwards, the hand crosses the face.
    wrist = elbow + FOREARM * unit(vectors(np.sin(lean), np.cos(lean), rng.between(0, 1)))
    flap = (rng.between(0.5, 1.2) if from_wrist else rng.between(0, 0.7)) * np.sin(phase - rng.between(0, 1.1))
    bend = vectors(flap, 0, rng.between(-0.5, 1.2))
    return mover.one_armed(mover.arm(wrist, elbow, bend, (-1, 0, rng.around(-0.1, 0.4)), rng.between(0.5, 1)), left)


def _whole_arm_wave(mover: Mover) -> Arm:
    rng, phase = mover.rng, mover.phase(0.55, 1.6)
    reach = rng.between(0.3, 0.85)
    lean, bent = rng.between(0.1, 0.45) + reach * 0.7 + mover.varied(reach) * np.sin(phase), rng.between(0, 0.9)
    ahead = rng.between(0.05, 0.5)
    elbow = SHOULDER + UPPER_ARM * unit(vectors(np.sin(lean), np.cos(lean), ahead))
    lean = lean - bent + rng.between(0, 0.6) * bent * (1 + np.sin(phase - 0.4))
    wrist = elbow + FOREARM * unit(vectors(np.sin(lean), np.cos(lean), ahead))
    return mover.arm(wrist, elbow + (0.1, -0.05, 0), thumb=(-1, 0, 0), openness=rng.between(0.6, 1))


def circle(mover: Mover, left: bool, clockwise: bool, phase: np.ndarray | None = None) -> Arms:
    """Round and round, or as `phase` says, which is zero at the top."""
    rng = mover.rng
    radius = rng.between(0.15, 0.44)
    if phase is None:
        phase = mover.phase(0.5, 1.5 if radius > 0.28 else 2.1)
    # Seen by its owner, a clockwise left hand moves inwards at the top.
    outwards = np.sin(phase) * (-1 if clockwise == left else 1)
    centre = mover.spot((0.04, 0.38), (-0.22, 0.2), (0, 0))
    x = centre[0] + mover.varied(radius * rng.between(0.7, 1.25), 0.08) * outwards
    y = centre[1] + mover.varied(radius, 0.08) * np.cos(phase)
    extent = rng.between(0.32, 0.55)
    z = np.sqrt((extent**2 - (x - SHOULDER[0]) ** 2 - (y - SHOULDER[1]) ** 2).clip(0.03))
    wrist = vectors(x, y, z + rng.around(0, 0.15) * (x - centre[0]))
    elbow = mover.spot((0.1, 0.42), (-0.45, -0.2), (0, 0.2)) + (wrist - centre) * rng.between(0, 0.4)
    if rng.happens(0.35):
        # From the elbow, which stays near the ribs and points the forearm at the camera.
        upper = unit(
            vectors(
                rng.between(-0.15, 0.45) + 0.5 * radius * outwards,
                rng.between(-0.9, -0.2) + 1.2 * radius * np.cos(phase),
                rng.between(0.5, 1),
            )
        )
        cone = rng.between(0.7, 1.8)
        elbow = SHOULDER + UPPER_ARM * upper
        wrist = elbow + FOREARM * unit(
            vectors(cone * outwards + rng.around(0.05, 0.2), cone * np.cos(phase) + rng.between(0, 0.6), 1)
        )
    bend = vectors(outwards, np.cos(phase), 0) * rng.between(-0.1, 0.4)
    return mover.one_armed(mover.arm(wrist, elbow, bend, (-1, 0.4, 0)), left)


def one_circle(mover: Mover, left: bool, clockwise: bool, start: float, seconds: float) -> Arms:
    """Drawn in the air from a standstill, mostly from the bottom or the top."""
    rng, share = mover.rng, ((mover.t - start) / seconds).clip(0, 1)
    first = rng.one_of([math.pi, 0, rng.between(0, math.tau)], [0.45, 0.25, 0.3]) + rng.around(0, 0.4)
    way = share + rng.between(0.1, 0.8) * (eased(share) - share)
    return circle(mover, left, clockwise, first + math.tau * rng.between(0.88, 1.2) * way)


def clap(mover: Mover) -> Arms:
    rng = mover.rng
    is_wide = rng.happens(0.3)
    phase = mover.phase(0.45, 2.0) if is_wide else mover.phase(1.4, 4.6)
    width = rng.between(0.28, 0.68) if is_wide else rng.log_between(0.06, 0.3)
    apart = np.abs(np.sin(phase / 2)) ** rng.between(1, 2) * mover.varied(width)
    centre = mover.spot((-0.05, 0.05), (-0.32, 0.12), (0.16, 0.48))
    tilt = rng.around(0, 0.1) if is_wide or rng.happens(0.7) else rng.between(-1.1, 1.1)
    uneven = rng.around(0, 0.1) if is_wide or rng.happens(0.7) else rng.between(-0.9, 0.9)
    # Arms that open wide swing back round the shoulders, and often down.
    arc = (
        vectors(
            0,
            -rng.between(-0.1, 0.9) * apart**2 - rng.around(0.15, 0.3) * width * np.sin(phase),
            -centre[2] * (apart / 0.75) ** 2,
        )
        if is_wide
        else 0
    )
    upright = rng.between(0, 1.2)
    elbow = mover.spot((0.25, 0.5), (-0.3, -0.05), (0, 0.2)) if rng.happens(0.3) else None
    arms = []
    for side in (1, -1):
        axis = np.array([math.cos(tilt), side * math.sin(tilt), 0])
        own = apart * (1 + side * uneven)
        wrist = centre * (side, 1, 1) + axis * (0.035 + own)[:, None] + arc
        bend = vectors(0.25 + own.clip(max=0.25) * rng.between(0, 3), upright * (1 - own), 0.2)
        arms.append(mover.arm(wrist, elbow, bend, (0, 0.6, -1), rng.between(0.7, 1), 0.005))
    return arms[0], arms[1]


def arm_roll(mover: Mover) -> Arms:
    rng = mover.rng
    phase = mover.phase(1.1, 3.3) * rng.sign()
    radius = mover.varied(rng.between(0.045, 0.13))
    centre = mover.spot((-0.06, 0.1), (-0.33, -0.08), (0.22, 0.32))
    elbow = mover.spot((0.28, 0.45), (-0.33, -0.15), (0.05, 0.2))
    follows, openness = rng.between(0, 0.8), rng.between(0, 1) ** 2
    arms = []
    for angle in (phase, phase + math.pi + rng.around(0, 0.2)):
        orbit = vectors(rng.around(0, 0.15) * np.sin(angle), np.cos(angle), np.sin(angle)) * radius[:, None]
        arms.append(mover.arm(centre + orbit, elbow + orbit * follows, (-0.4, 0, -0.2), (0, 0.5, -1), openness, 0.007))
    return arms[0], arms[1]


def drums(mover: Mover) -> Arms:
    rng = mover.rng
    phase = mover.phase(1.3, 3.8)
    centre = mover.spot((0.1, 0.27), (-0.34, -0.08), (0.24, 0.4))
    stroke, flick = rng.log_between(0.04, 0.17), rng.between(0.1, 0.9)
    travel = mover.wander(0.5, 1) * (rng.between(0, 0.08), 0, 0)
    second = rng.one_of([phase + math.pi + rng.around(0, 0.3), phase / 2, phase], [0.85, 0.1, 0.05])
    arms = []
    for side, angle in ((1, phase), (-1, second))[:: rng.sign()]:
        height = mover.varied(stroke * rng.between(0.75, 1.25), 0.2) * np.sin(angle)
        wrist = centre + side * travel + vectors(height * rng.between(-0.1, 0.4), height, -height * rng.between(0, 0.6))
        arms.append(
            mover.arm(
                wrist, None, vectors(0, flick * np.sin(angle - 0.6), 0), openness=rng.between(0, 0.35), drift=0.02
            )
        )
    return arms[0], arms[1]


def guitar(mover: Mover) -> Arms:
    rng = mover.rng
    phase = mover.phase(1.6, 4.5)
    stroke = mover.varied(rng.log_between(0.035, 0.14), 0.2) * np.sin(phase)
    strings = mover.spot((-0.03, 0.14), (-0.44, -0.24), (0.17, 0.28))
    strumming = mover.arm(
        strings + vectors(stroke * rng.between(-0.2, 0.6), stroke, 0),
        mover.spot((0.3, 0.45), (-0.35, -0.15), (-0.05, 0.1)),
        vectors(-0.2, rng.between(0.1, 0.8) * np.sin(phase - 0.5), -0.3),
        openness=rng.between(0, 0.7),
    )
    neck = mover.spot((0.3, 0.54), (-0.3, 0.03), (0.14, 0.32))
    slide = mover.wander(rng.between(0.5, 1.6), 1) * rng.between(0.01, 0.06) * (1, 0.45, 0)
    nod = vectors(0, np.sin(phase + rng.between(0, 6)) * rng.between(0.002, 0.015), 0)
    fretting = mover.arm(neck + slide + nod, (0.27, -0.45, 0), (-0.2, 0.6, 0), (1, 0.3, 0), rng.between(0.2, 0.6))
    return (fretting, strumming) if rng.happens(0.85) else (strumming, fretting)


def with_both_arms(mover: Mover) -> Arms:
    """A one-armed gesture made with both. It is none of the ten, and must not be taken for two people's."""
    rng = mover.rng
    arm, _ = wave(mover, left=True) if rng.happens(0.75) else circle(mover, left=True, clockwise=rng.happens(0.5))
    late = np.searchsorted(mover.t, mover.t - mover.period * rng.one_of([rng.between(0, 0.08), 0.5], [0.75, 0.25]))
    return arm, Arm(*(part[late] + rng.arrays.normal(0, 0.015, part.shape[1]) for part in astuple(arm)))


PERFORMANCES: dict[str, Callable[[Mover], Arms]] = {
    "hand_clapping": clap,
    "right_hand_wave": partial(wave, left=False),
    "left_hand_wave": partial(wave, left=True),
    "right_arm_clockwise": partial(circle, left=False, clockwise=True),
    "right_arm_counter_clockwise": partial(circle, left=False, clockwise=False),
    "left_arm_clockwise": partial(circle, left=True, clockwise=True),
    "left_arm_counter_clockwise": partial(circle, left=True, clockwise=False),
    "arm_roll": arm_roll,
    "air_drums": drums,
    "air_guitar": guitar,
}
