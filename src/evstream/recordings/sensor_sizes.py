"""A sensor's size: from the words in a header, or from the events."""

import re

from evstream.events import Size

DVS128, DAVIS240, DAVIS346, VGA = Size(128, 128), Size(240, 180), Size(346, 260), Size(640, 480)
GENX320 = Size(320, 320)
_CHIPS = {
    "dvs128|tmpdiff128": DVS128,
    "(davis|dvs)240": DAVIS240,
    "plugin_name .*gen1": Size(304, 240),
    "davis?346": DAVIS346,
    "genx320": GENX320,
    "(davis|dvs)640|plugin_name .*gen3": VGA,
    "imx636|evk4|plugin_name .*gen4": Size(1280, 720),
}
_PAIR = r"(\d{1,4})(?:\.0*)?[\s,;x\u00d7]+(\d{1,4})\b"


def stated_size(text: str) -> Size | None:
    """Where the words say which side is which."""
    width, height = (re.search(rf"(?<![a-z]){side}\W{{1,4}}(\d+)", text, re.IGNORECASE) for side in Size._fields)
    if sides := re.search(rf"geometry\W{{0,4}}{_PAIR}", text, re.IGNORECASE):
        return Size(int(sides[1]), int(sides[2]))
    return Size(int(width[1]), int(height[1])) if width and height else None


def named_chip(text: str) -> Size | None:
    return next((size for chip, size in _CHIPS.items() if re.search(chip, text, re.IGNORECASE)), None)


def mentioned_sizes(notes: list[str]) -> list[Size]:
    """Sizes that the notes may mean, the likeliest first. Some writers put the height first, but no sensor is tall."""
    named = rf"(?:resolution|sensor[ _]?(?:size|shape)?|\bsize|\bshape)\W{{1,4}}{_PAIR}"
    patterns = (named, rf"^[#%\s]*{_PAIR}[\s,;]*$", r"\b(\d{2,4}) ?[x\u00d7] ?(\d{2,4})\b")
    pairs = [
        sorted(map(int, pair)) for own in patterns for note in notes for pair in re.findall(own, note, re.IGNORECASE)
    ]
    chips = [size for size in map(named_chip, notes) if size]
    return [size for short, long in pairs for size in (Size(long, short), Size(short, long))] + chips


def holds(size: Size, extent: Size) -> bool:
    return extent.width <= size.width and extent.height <= size.height


def sensor_filled_by(extent: Size, share: float = 0.8) -> Size | None:
    """The smallest known sensor of whose sides the events span more than `share`."""
    return next(
        (
            size
            for size in sorted(_CHIPS.values(), key=lambda size: size.width * size.height)
            if holds(size, extent) and extent.width > share * size.width and extent.height > share * size.height
        ),
        None,
    )
