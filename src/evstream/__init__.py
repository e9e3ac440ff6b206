"""Events, codecs, recordings, clocks and the simulated sensor. Nothing here needs ROS."""

from evstream.errors import InputError
from evstream.resources import find_a_place_for_kernels

try:
    find_a_place_for_kernels()
except InputError as error:
    raise SystemExit(f"error: {error}") from None
