"""Follows up to six moving regions. Positions are in blocks of the activity map.

A region is better too small than too large: the network sees its neighbours, and tells which regions are one
person, but it cannot part two people who share a region.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from numba import njit

from evt_ros.tokens.activity import BLOCK, warped

MOST_REGIONS = 6
_MOST_PARTS = 24
_LEAST_PART, _LEAST_REGION = 4.0, 20.0  # Masses: sums of the blocks' heat, each to the power of 3/4.
_FRAGMENT = 0.12  # A part with less than this share of another's mass belongs to it from farther away.
_HYSTERESIS = 1.8
_STRONG_CONTACT = 0.4  # Of the weaker region's peak. Clapping hands meet so; neighbours touch with their fringes.
_MERGE_WINDOWS, _LOST_SECONDS = 3, 1.5
_VIEW_SECONDS, _VELOCITY_SECONDS = 0.3, 0.5
_TRAVEL_RATE, _TRAVEL_AGE = 1.8, 0.4  # Deviations a second, and seconds.
_ADJACENT = np.ones((3, 3), np.uint8)

Box = tuple[float, float, float, float]  # Left, top, right, bottom.


@dataclass(eq=False)
class _Part:
    """Active blocks that touch."""

    label: int
    mass: float
    box: Box

    def distance(self, other: _Part) -> float:
        """The gap between two parts, as a share of what one person's parts may have. People are tall."""
        across = max(self.box[0] - other.box[2], other.box[0] - self.box[2], 0)
        down = max(self.box[1] - other.box[3], other.box[1] - self.box[3], 0)
        sizes = [math.sqrt((right - left) * (bottom - top)) for left, top, right, bottom in (self.box, other.box)]
        is_fragment = min(self.mass, other.mass) < _FRAGMENT * max(self.mass, other.mass)
        return math.hypot(across, down / 3) / (1 + (0.5 * max(sizes) if is_fragment else 0.1 * sum(sizes)))


@dataclass(eq=False)
class Region:
    id: int
    slot: int  # Its value in the map of owners, from 1.
    box: Box
    x: float = 0.0
    y: float = 0.0
    variances: tuple[float, float] = (1.0, 1.0)
    velocity: tuple[float, float] = (0.0, 0.0)  # Per second.
    view: tuple[float, float, float] = (0.0, 0.0, 0.0)  # A steadier centre, and the mean square distance from it.
    mass: float = 0.0
    peak: float = 0.0
    density: float = 0.0  # The heat of a typical block.
    age: float = 0.0
    lost_for: float = 0.0
    parts: list[_Part] = field(default_factory=list)
    _view_mass: float = 0.0
    _lead: float = 0.0  # How far it is from where it has been over the last second.

    @property
    def is_travelling(self) -> bool:
        """It moves fast, and has come some way. A hand that swings to and fro has not."""
        deviation = math.sqrt(self.variances[0])
        return (
            self.age > _TRAVEL_AGE and abs(self.velocity[0]) > _TRAVEL_RATE * deviation and abs(self._lead) > deviation
        )

    @property
    def heading(self) -> float:
        """-1 for travel to the left, 1 to the right, and 0 for none."""
        return math.copysign(self.is_travelling, self.velocity[0])

    def is_one_with(self, other: Region, contact: float) -> bool:
        """They meet where both are strong, or lie near with one a mere fragment or in the other's column."""
        if contact > _STRONG_CONTACT * min(self.peak, other.peak):
            return True
        distance = _Part(0, self.mass, self.box).distance(_Part(0, other.mass, other.box))
        if abs(self.x - other.x) < 1.1 * math.sqrt(max(sum(self.variances), sum(other.variances))):
            return distance < _HYSTERESIS
        return distance < 1 and min(self.mass, other.mass) < _FRAGMENT * max(self.mass, other.mass)

    def observe(self, moments: list[float], seconds: float, is_crossing: bool) -> None:
        """While one region passes another, their blocks are mixed, so both keep their shape and pace."""
        self.mass, self.peak = moments[0], moments[6]
        x, y, xx, yy, self.density = (total / moments[11] for total in moments[1:6])
        variances = xx - x * x + 0.5, yy - y * y + 0.5
        dx, dy = self.velocity[0] * seconds, self.velocity[1] * seconds
        drift = dx if self.is_travelling else 0.0
        if is_crossing:
            x, y, variances = self.x + drift + 0.1 * (x - self.x - drift), self.y, self.variances
        elif self.age and not self.lost_for:
            gain, self._lead = 1 / _VELOCITY_SECONDS, self._lead * math.exp(-seconds) + x - self.x
            self.velocity = self.velocity[0] + gain * (x - self.x - dx), self.velocity[1] + gain * (y - self.y - dy)
        self._view_mass = self._view_mass * math.exp(-seconds / _VIEW_SECONDS) + self.mass
        share, (view_x, view_y, spread) = self.mass / self._view_mass, self.view
        dx, dy = x - view_x - drift, y - view_y
        spread = (1 - share) * (spread + share * (dx * dx + dy * dy)) + share * sum(variances)
        self.view = view_x + drift + share * dx, view_y + share * dy, spread
        self.x, self.y, self.variances, self.lost_for = x, y, variances, 0.0
        self.box = moments[7], moments[8], moments[9], moments[10]


class RegionTracker:
    def __init__(self, rows: int, columns: int, seconds: float) -> None:
        self._seconds, self._ids = seconds, itertools.count(1)
        self.regions: list[Region] = []  # With those that have stopped moving, for a while.
        self.owners: np.ndarray = np.zeros(
            (rows, columns), np.uint8
        )  # Each block's slot, reaching one block past the activity.
        self.merged: dict[int, int] = {}  # In the last window: a region's id, to that of the one that took it in.
        self._close_for: dict[tuple[int, int], int] = {}

    def update(self, heat: np.ndarray, warp: np.ndarray | None = None) -> list[Region]:
        """The regions that move. `warp` takes the last window's cells to this one's."""
        if warp is not None:
            self._turn(warp)
        count, labels = cv2.connectedComponents((heat > 0).view(np.uint8))
        moments = _moments(heat, labels, count)
        heaviest = np.argsort(-moments[:, 0], kind="stable")[:_MOST_PARTS]
        parts = [
            _Part(label, row[0], (row[7], row[8], row[9], row[10]))
            for label, row in zip(heaviest.tolist(), moments[heaviest].tolist(), strict=True)
            if row[0] >= _LEAST_PART
        ]
        self._hand_on(parts, _votes(heat, labels, self.owners, count))
        for part in parts:
            if not any(part in region.parts for region in self.regions):
                self._adopt(part)
        owners = self._divided(labels, count)
        contacts = _contacts(heat, owners)
        self._merge(owners, contacts)
        self._observe(_moments(heat, owners, MOST_REGIONS + 1).tolist(), contacts)
        owners = owners.astype(np.uint8)
        self.owners = np.where(owners, owners, cv2.dilate(owners, _ADJACENT))
        return [region for region in self.regions if not region.lost_for]

    def _turn(self, warp: np.ndarray) -> None:
        self.owners = warped(self.owners, warp, BLOCK, cv2.INTER_NEAREST)
        for region in self.regions:
            x, y, w = (warp @ (region.x * BLOCK, region.y * BLOCK, 1)).tolist()
            dx, dy = x / w / BLOCK - region.x, y / w / BLOCK - region.y
            region.x, region.y = region.x + dx, region.y + dy
            region.view = region.view[0] + dx, region.view[1] + dy, region.view[2]

    def _hand_on(self, parts: list[_Part], votes: np.ndarray) -> None:
        """Each part stays with the regions that had its blocks, unless it has drifted apart from their others."""
        totals = votes.sum(0).tolist()
        for region in self.regions:
            region.parts = []
        for part in parts:
            own = votes[part.label].tolist()
            voters = [region for region in self.regions if own[region.slot]]
            claimants = [region for region in voters if own[region.slot] > 0.3 * totals[region.slot]]
            for region in claimants or sorted(voters, key=lambda region: own[region.slot])[-1:]:
                region.parts.append(part)
        for region in self.regions:
            waiting, region.parts = region.parts[1:], region.parts[:1]
            for kept in region.parts:
                linked = [part for part in waiting if part.distance(kept) < _HYSTERESIS]
                waiting = [part for part in waiting if part not in linked]
                region.parts.extend(linked)

    def _adopt(self, part: _Part) -> None:
        """By the region that it lies near, by one that had stopped there, or by a new one."""
        distances = [
            min(part.distance(own) for own in region.parts or [_Part(0, part.mass, region.box)])
            for region in self.regions
        ]
        if distances and min(distances) < 1:
            self.regions[distances.index(min(distances))].parts.append(part)
            return
        if part.mass < _LEAST_REGION:
            return
        if len(self.regions) == MOST_REGIONS:
            weakest = min(self.regions, key=lambda region: sum(own.mass for own in region.parts))
            if 2 * sum(own.mass for own in weakest.parts) > part.mass:
                return
            self.regions.remove(weakest)
        slot = min(set(range(1, MOST_REGIONS + 1)) - {region.slot for region in self.regions})
        self.regions.append(Region(next(self._ids), slot, part.box, parts=[part]))

    def _divided(self, labels: np.ndarray, count: int) -> np.ndarray:
        claims, shapes = np.zeros((count, MOST_REGIONS + 1), bool), np.ones((MOST_REGIONS + 1, 4))
        for region in self.regions:
            claims[[part.label for part in region.parts], region.slot] = True
            ahead = region.velocity[0] * self._seconds if region.is_travelling else 0
            shapes[region.slot] = region.x + ahead, region.y, *region.variances
        return _likeliest_owners(labels, claims, shapes)

    def _merge(self, owners: np.ndarray, contacts: np.ndarray) -> None:
        """Regions that stay together become one, with the heavier one's id. Someone who walks by stays apart."""
        close_for, self.merged = {}, {}
        for older, younger in itertools.combinations(
            [region for region in self.regions if region.parts and region.age], 2
        ):
            if older.heading == younger.heading and older.is_one_with(younger, contacts[older.slot, younger.slot]):
                close_for[older.id, younger.id] = self._close_for.get((older.id, younger.id), 0) + 1
                if close_for[older.id, younger.id] >= _MERGE_WINDOWS and {older, younger} <= set(self.regions):
                    gone, kept = sorted((older, younger), key=lambda region: region.mass)
                    owners[owners == gone.slot], self.merged[gone.id] = kept.slot, kept.id
                    self.regions.remove(gone)
        self._close_for = close_for

    def _observe(self, moments: list[list[float]], contacts: np.ndarray) -> None:
        travellers = [region for region in self.regions if region.is_travelling]
        for region in self.regions:
            if moments[region.slot][0] < _LEAST_REGION / 2:
                region.lost_for += self._seconds
            else:
                others = self.regions if region in travellers else travellers
                is_crossing = any(contacts[region.slot, other.slot] for other in others)
                region.observe(moments[region.slot], self._seconds, is_crossing and bool(region.age))
            region.age += self._seconds
        self.regions = [region for region in self.regions if region.mass and region.lost_for < _LOST_SECONDS]


@njit(cache=True)
def _moments(heat: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Per label but 0: the mass; the heat's sums with x, y, their squares and itself; its peak; the box; its sum."""
    moments = np.zeros((count, 12))
    moments[:, 7:9] = 1e9
    for row in range(heat.shape[0]):
        for column in range(heat.shape[1]):
            if labels[row, column]:
                own, value, x, y = moments[labels[row, column]], heat[row, column], column + 0.5, row + 0.5
                own[0], own[11] = own[0] + math.sqrt(value * math.sqrt(value)), own[11] + value
                for index, factor in enumerate((x, y, x * x, y * y, np.float64(value))):
                    own[1 + index] += value * factor
                own[6], own[7], own[8] = max(own[6], value), min(own[7], column), min(own[8], row)
                own[9], own[10] = max(own[9], column + 1), max(own[10], row + 1)
    return moments


@njit(cache=True)
def _votes(heat: np.ndarray, labels: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """(part, slot): how much of each part's mass lies in blocks that each region had."""
    votes = np.zeros((count, MOST_REGIONS + 1))
    for row in range(heat.shape[0]):
        for column in range(heat.shape[1]):
            if labels[row, column]:
                votes[labels[row, column], owners[row, column]] += math.sqrt(heat[row, column])
    return votes


@njit(cache=True)
def _likeliest_owners(labels: np.ndarray, claims: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Each block goes to the claimant of its part whose Gaussian (x, y and their variances) explains it best."""
    owners = np.zeros_like(labels)
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            least = np.inf
            for slot in range(1, MOST_REGIONS + 1 if labels[row, column] else 0):
                if claims[labels[row, column], slot]:
                    dx, dy = column + 0.5 - shapes[slot, 0], row + 0.5 - shapes[slot, 1]
                    cost = dx * dx / shapes[slot, 2] + dy * dy / shapes[slot, 3]
                    if (cost := cost + math.log(shapes[slot, 2] * shapes[slot, 3])) < least:
                        least, owners[row, column] = cost, slot
    return owners


@njit(cache=True)
def _contacts(heat: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """(slot, slot): the highest heat at which two regions touch."""
    contacts = np.zeros((MOST_REGIONS + 1, MOST_REGIONS + 1))
    for row in range(heat.shape[0] - 1):
        for column in range(heat.shape[1] - 1):
            own = owners[row, column]
            for below, beside in ((row + 1, column), (row, column + 1)):
                other = owners[below, beside]
                if own != other and min(own, other) > 0:
                    contacts[own, other] = max(contacts[own, other], min(heat[row, column], heat[below, beside]))
                    contacts[other, own] = contacts[own, other]
    return contacts
