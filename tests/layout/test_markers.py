"""The markers, as RViz 2's rules would show them."""

from dataclasses import replace

import numpy as np

from evlayout_ros.estimator import Estimate
from evlayout_ros.output.markers import marker_array
from evlayout_ros.output.topics import MARKERS
from evlayout_ros.wireframe import LINE_KINDS, Tracked, Wireframe
from evstream.geometry.lens import Lens
from support import VGA, as_message

ADD, DELETE_ALL = 0, 3


def shown_after(shown, array):
    """Deleting all clears only a marker's own namespace, if it has one. A marker with a NaN is ignored."""
    assert len({(marker.ns, marker.id) for marker in array.markers}) == len(array.markers)
    for marker in array.markers:
        assert marker.header.frame_id and marker.action in (ADD, DELETE_ALL)
        if marker.action == DELETE_ALL:
            shown = {key: own for key, own in shown.items() if marker.ns and key[0] != marker.ns}
        elif np.isfinite([(point.x, point.y, point.z) for point in marker.points]).all():
            shown = shown | {(marker.ns, marker.id): marker}
    return shown


def test_going_from_four_lines_to_two_to_none_leaves_nothing():
    shown, empty = {}, Estimate(0, VGA, Tracked(), None, False)
    for count in (4, 2, 0):
        lines, kinds = np.arange(4.0 * count).reshape(count, 2, 2), np.arange(count)
        wireframe = Wireframe(lines, kinds, np.ones(count), lines[:, 0], kinds * 0, np.ones(count))
        fields = marker_array(replace(empty, tracked=Tracked(wireframe, kinds, kinds)), Lens.assumed(VGA), 1, "eye")
        shown = shown_after(shown, as_message(fields, MARKERS.type))
        expected = {(name, 0): 2 for name in LINE_KINDS[:count]} | ({("junction", 0): count} if count else {})
        assert {key: len(marker.points) for key, marker in shown.items()} == expected
