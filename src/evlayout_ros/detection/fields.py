"""The channels of the network's dense output, in cells whose centres lie at +0.5."""

from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS

LINE = slice(0, 1 + len(LINE_KINDS))  # No line, then each kind.
FOOT = slice(LINE.stop, LINE.stop + 2)  # From the cell to the nearest point of its line.
DIRECTION = slice(FOOT.stop, FOOT.stop + 2)  # Cosine and sine of twice the line's angle.
JUNCTION = slice(DIRECTION.stop, DIRECTION.stop + len(JUNCTION_KINDS))
OFFSET = slice(JUNCTION.stop, JUNCTION.stop + 2)  # From the cell to its junction.
CHANNELS = OFFSET.stop
# Models with a room network also give these, ahead of the features that only networks read.
VIEW = slice(CHANNELS, CHANNELS + 3)  # Their means over the picture: see `evlayout_ros.detection.view`.
GATHERED = slice(LINE.start + 1, LINE.stop), slice(VIEW.stop, None)  # What the room network reads.
# Models with HAWP's decoder end in these, all from 0 to 1.
ATTRACTION = slice(-5, -1)  # The distance and the direction to the nearest line, and the angles to its two ends.
RESIDUAL = -1  # How wrong that distance may be.
