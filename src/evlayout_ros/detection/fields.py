"""The channels of the network's dense output, in cells whose centres lie at +0.5."""

from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS

LINE = slice(0, 1 + len(LINE_KINDS))  # No line, then each kind.
FOOT = slice(LINE.stop, LINE.stop + 2)  # From the cell to the nearest point of its line.
DIRECTION = slice(FOOT.stop, FOOT.stop + 2)  # Cosine and sine of twice the line's angle.
JUNCTION = slice(DIRECTION.stop, DIRECTION.stop + len(JUNCTION_KINDS))
OFFSET = slice(JUNCTION.stop, JUNCTION.stop + 2)  # From the cell to its junction.
CHANNELS = OFFSET.stop
