"""The gestures of DVS128 Gesture. Left, right and clockwise are as the person sees them."""

NONE = "none"
GESTURES = (
    "hand_clapping",
    "right_hand_wave",
    "left_hand_wave",
    "right_arm_clockwise",
    "right_arm_counter_clockwise",
    "left_arm_clockwise",
    "left_arm_counter_clockwise",
    "arm_roll",
    "air_drums",
    "air_guitar",
)
LABELS = (*GESTURES, NONE)

_MIRROR_PAIRS = {
    "right_hand_wave": "left_hand_wave",
    "right_arm_clockwise": "left_arm_counter_clockwise",
    "right_arm_counter_clockwise": "left_arm_clockwise",
}
_MIRRORED = _MIRROR_PAIRS | {left: right for right, left in _MIRROR_PAIRS.items()}


def mirrored(label: str) -> str:
    return _MIRRORED.get(label, label)


def with_other_arm(label: str) -> str:
    """The same movement by the other arm, or the label itself if it has no such twin."""
    side, _, movement = label.partition("_")
    return f"{'left' if side == 'right' else 'right'}_{movement}" if label in _MIRRORED else label
