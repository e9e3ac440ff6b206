"""What a simulated person does, and when: gestures that are brief or endless, and all that comes between."""

from evstream.simulation.rng import Rng
from evt_ros.labels import GESTURES, NONE, with_other_arm
from evt_ros.simulation import everyday
from evt_ros.simulation.clip import Act, mover_for
from evt_ros.simulation.gestures import PERFORMANCES, one_circle, with_both_arms

_FEWEST_CYCLES = {"wave": 1.6, "clockwise": 0.92, "clapping": 1.6}  # Fewer make no gesture: a swipe, or an arc.
_OTHER_CYCLES = 2.5


def random_script(seconds: float, rng: Rng) -> list[Act]:
    pattern = rng.one_of(["endless", "begins", "brief", "ends", "change", "none"], [0.31, 0.05, 0.32, 0.03, 0.06, 0.23])
    label, middle = random_label(rng), rng.between(0.35, 0.6) * seconds
    if rng.happens(0.04):
        both = Act(NONE, -1, perform=with_both_arms)
        return [both] if rng.happens(0.6) else [_pause(-1, rng, 1), both._replace(start=rng.between(0.5, 0.9))]
    if rng.happens(0.1):
        unfinished = rng.one_of([label for label in GESTURES if "clockwise" in label or "wave" in label])
        return brief_script(unfinished, seconds, rng, is_unfinished=True)
    if pattern == "brief":
        return (_one_circle_script if "clockwise" in label and rng.happens(0.5) else brief_script)(label, seconds, rng)
    if pattern == "change":
        other = with_other_arm(label) if with_other_arm(label) != label and rng.happens(0.7) else random_label(rng)
        return [Act(label, -1), Act(other, middle, rng.between(0.1, 0.6))]
    return {
        "endless": [Act(label, -1)],
        "begins": [_pause(-1, rng, 0.5), Act(label, rng.between(0.4, 1.4), rng.between(0.3, 0.7))],
        "ends": [Act(label, -1), _pause(middle, rng, 0.3)],
        "none": [Act(NONE, -1)] if rng.happens(0.75) else [_pause(-1, rng, 1), _pause(rng.between(0.4, 1), rng, 0)],
    }[pattern]


def hand_script(seconds: float, rng: Rng) -> list[Act]:
    """For a hand close to the lens: mostly a wave."""
    label = rng.one_of([label for label in GESTURES if "wave" in label])
    if rng.happens(0.15):
        return [Act(NONE, -1, perform=rng.one_of([everyday.talk, everyday.fidget, everyday.reach]))]
    return [Act(label, -1)] if rng.happens(0.8) else brief_script(label, seconds, rng)


def random_label(rng: Rng) -> str:
    """Waves and claps are made in the most ways, so they come up most."""
    return rng.one_of(GESTURES, [2.4 if "clap" in label else 2.1 if "wave" in label else 1 for label in GESTURES])


def brief_script(label: str, seconds: float, rng: Rng, is_unfinished: bool = False) -> list[Act]:
    """The arm is raised, makes the gesture for about a second, and drops. An arc or one swing is no gesture."""
    mover = mover_for(seconds, rng)
    arms, fewest = PERFORMANCES[label](mover), _FEWEST_CYCLES.get(label.rpartition("_")[2], _OTHER_CYCLES)
    lead = rng.between(0.3, 0.65)
    start, lasts = lead + rng.between(0, 0.3), max(fewest * rng.log_between(1, 1.8) * mover.period, 0.6)
    if is_unfinished:
        label, lasts = NONE, fewest * rng.between(0.15, 0.55) * mover.period
    return _between_pauses(Act(label, start, lead, lambda _: arms), lasts, rng)


def _one_circle_script(label: str, seconds: float, rng: Rng) -> list[Act]:
    """The circle may begin while the arm still rises, and end as it drops."""
    lead, lasts = rng.between(0.3, 0.6), rng.between(0.85, 1.8)
    start, early, late = lead + rng.between(0, 0.2), rng.between(-0.1, 0.2), rng.between(-0.1, 0.15)
    arms = one_circle(mover_for(seconds, rng), "left" in label, "counter" not in label, start - early, lasts)
    return _between_pauses(Act(label, start, lead, lambda _: arms), lasts - early - late, rng)


def _between_pauses(act: Act, lasts: float, rng: Rng) -> list[Act]:
    after = _pause(0, rng, 0.9)
    return [_pause(-1, rng, 0.9), act, after._replace(start=act.start + lasts + after.lead)]


def _pause(start: float, rng: Rng, resting: float) -> Act:
    return Act(NONE, start, rng.between(0.35, 0.7), everyday.stand if rng.happens(resting) else None)
