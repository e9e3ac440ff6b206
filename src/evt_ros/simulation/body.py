"""A person's build and clothes, and the limbs that a motion gives them."""

import math
from typing import NamedTuple

import numpy as np

from evstream.simulation.rng import Rng
from evt_ros.simulation.motion import FOREARM, SHOULDER, UPPER_ARM, Arm, Arms, unit
from evt_ros.simulation.trunk import Trunk


class Surface(NamedTuple):
    brightness: float  # Logarithmic, and relative to the background.
    pattern: float
    patterns_per_metre: float
    shading: float


class Limb(NamedTuple):
    """A cone with round ends."""

    start: np.ndarray
    end: np.ndarray
    start_radius: float
    end_radius: float
    surface: Surface


class Body:
    def __init__(self, rng: Rng) -> None:
        self._girth = rng.between(0.8, 1.3) if rng.happens(0.7) else rng.between(1.2, 1.6)
        self._hand = rng.between(0.8, 1.3)
        self._spread = rng.between(0.02, 0.3)
        shading = rng.between(0.05, 0.6)

        def cloth(brightness: float) -> Surface:
            return Surface(brightness, rng.log_between(0.015, 0.45), rng.log_between(0.7, 3), shading)

        self._skin = Surface(rng.sign() * rng.between(0.45, 1.5), rng.between(0.02, 0.15), 3, shading)
        self._shirt = cloth(rng.between(-1.5, 1.0) if rng.happens(0.6) else rng.around(0.15, 0.25))
        if rng.happens(0.25):  # Against the light, or before a bright wall: little more than a silhouette.
            self._shirt = cloth(-rng.between(0.8, 2.6))
            self._skin = self._skin._replace(brightness=self._shirt.brightness * rng.between(0.35, 1.1))
        elif rng.happens(0.2):  # Clothes that are about as bright as the wall, so that the hands stand out.
            self._shirt = Surface(rng.around(0, 0.25), rng.log_between(0.02, 0.15), 2, shading / 2)
            self._skin = self._skin._replace(pattern=rng.between(0.1, 0.4))
        self._trousers, self._hair = (
            cloth(rng.one_of([rng.between(-1.8, 0.4), self._shirt.brightness])),
            cloth(self._skin.brightness - rng.between(0, 1.4)),
        )
        # A hand is nearer to the lamp than its forearm, and often far more visible.
        self._forearm = self._skin._replace(brightness=self._skin.brightness * rng.one_of([1, rng.between(0.15, 1)]))
        self._sleeves = rng.one_of(["long", "short", "none"], [0.5, 0.42, 0.08])

    def limbs(self, arms: Arms, trunk: Trunk) -> tuple[list[Limb], np.ndarray]:
        """The limbs, and the landmarks over time: the neck and both wrists."""
        girth, face = self._girth, self._skin._replace(pattern=0.3)
        head, ahead = trunk.head - trunk.neck, trunk.axes[:, 2] * 0.03
        limbs = [
            Limb(trunk.neck - ahead, trunk.neck + 0.5 * head - ahead, 0.05, 0.048, self._skin),
            Limb(trunk.neck + 0.95 * head, trunk.head, 0.085, 0.085, self._hair),
            Limb(trunk.neck + 0.55 * head + ahead, trunk.neck + 0.82 * head + ahead, 0.058, 0.073, face),
        ]
        wrists = []
        for side, arm, (hip, knee, foot) in zip((1, -1), arms, trunk.legs, strict=True):
            flip = np.array([side, 1, 1])
            waist = 0.7 * hip + 0.3 * trunk.placed(flip * (-0.03, -0.4, 0.02))
            limbs += [
                Limb(trunk.placed(flip * (0.06, -0.11, -0.03)), waist, 0.115 * girth, 0.105 * girth, self._shirt),
                Limb(hip, knee, 0.08 * girth, 0.06 * girth, self._trousers),
                Limb(knee, foot, 0.06 * girth, 0.045, self._trousers),
            ]
            own = [
                limb._replace(start=trunk.placed(limb.start * flip), end=trunk.placed(limb.end * flip))
                for limb in self._arm(arm)
            ]
            limbs += own
            wrists.append(own[1].end)
        return limbs, np.stack([trunk.neck, *wrists], 1)

    def _arm(self, arm: Arm) -> list[Limb]:
        shoulder = SHOULDER + (arm.wrist - SHOULDER + (0, 0.5, 0)) * (0.03, 0.05, 0.05)
        elbow, wrist = _reached(shoulder, arm.wrist, arm.elbow)
        girth, long = self._girth, self._sleeves == "long"
        upper = self._skin if self._sleeves == "none" else self._shirt
        return [
            Limb(shoulder, elbow, 0.052 * girth, 0.043 * girth, upper),
            Limb(
                elbow, wrist, 0.042 * girth, (0.033 if long else 0.027) * girth, self._shirt if long else self._forearm
            ),
            *self._hand_limbs(wrist, unit(unit(wrist - elbow) + arm.bend), arm),
        ]

    def _hand_limbs(self, wrist: np.ndarray, ahead: np.ndarray, arm: Arm) -> list[Limb]:
        size, skin = self._hand, self._skin
        across = unit(arm.thumb - ahead * (arm.thumb * ahead).sum(1, keepdims=True))
        palm = np.cross(ahead, across)
        curl = (1 - arm.openness) * 2.4
        fingers = ahead * np.cos(curl) + palm * np.sin(curl)
        limbs = [
            Limb(
                wrist + size * (0.02 * ahead + 0.5 * offset * across),
                wrist + size * (0.078 * ahead + offset * across),
                0.023 * size,
                0.023 * size,
                skin,
            )
            for offset in (-0.019, 0.019)
        ]
        for place, length in ((-1.5, 0.06), (-0.5, 0.078), (0.5, 0.085), (1.5, 0.077)):
            knuckle = wrist + size * (0.09 * ahead + 0.02 * place * across)
            tip = knuckle + size * length * (0.5 + arm.openness / 2) * (
                fingers + across * math.tan(place * self._spread / 2)
            )
            limbs.append(Limb(knuckle, tip, 0.011 * size, 0.009 * size, skin))
        root = wrist + size * (0.03 * ahead + 0.025 * across)
        thumb = unit(ahead + across * arm.openness * (0.5 + 2 * self._spread) + 0.3 * palm)
        return [*limbs, Limb(root, root + 0.08 * size * thumb, 0.016 * size, 0.01 * size, skin)]


def _reached(shoulder: np.ndarray, goal: np.ndarray, hint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The elbow and wrist of an arm that comes as near to `goal` as it can."""
    towards = unit(goal - shoulder)
    distance = np.linalg.norm(goal - shoulder, axis=1, keepdims=True).clip(0.1, UPPER_ARM + FOREARM - 0.004)
    along = (UPPER_ARM**2 - FOREARM**2 + distance**2) / (2 * distance)
    aside = hint - shoulder
    aside = unit(aside - towards * (aside * towards).sum(1, keepdims=True))
    return shoulder + towards * along + aside * np.sqrt(UPPER_ARM**2 - along**2), shoulder + towards * distance
