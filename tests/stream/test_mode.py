import pytest

from evnode.parameters import PerceptionParameters
from evstream.conditioning.mode import Measured, Mode, choose_mode


@pytest.mark.parametrize(
    ("parameters", "measured", "mode"),
    [
        ({}, Measured(), Mode(True, 0.04, None)),
        ({}, Measured(lux=15), Mode(True, 0.04, None)),
        ({}, Measured(lux=14), Mode(False, 0.04, 20_000)),
        ({}, Measured(lux=4), Mode(False, 0.04, 50_000)),
        ({}, Measured(lux=4, is_dense=True), Mode(True, 0.25, None)),
        ({}, Measured(lux=300, may_flicker=True), Mode(False, 0.04, None)),
        ({}, Measured(is_dense=True, may_flicker=True), Mode(False, 0.25, None)),
        ({"remove_flicker": False}, Measured(is_dense=True), Mode(True, None, None)),
        ({"denoise_below_lux": 0}, Measured(lux=0), Mode(True, 0.04, None)),
        ({"denoise_below_lux": 6}, Measured(lux=4), Mode(False, 0.04, 20_000)),
        ({"denoise_below_lux": 300}, Measured(lux=50), Mode(False, 0.04, 20_000)),
        ({"denoise_below_lux": 99_999}, Measured(), Mode(True, 0.04, None)),
        ({"denoise_below_lux": 100_000}, Measured(is_dense=True), Mode(False, 0.25, 20_000)),
        ({"always_denoise": True}, Measured(), Mode(False, 0.04, 20_000)),
        ({"always_denoise": True}, Measured(lux=4, is_dense=True), Mode(False, 0.25, 50_000)),
    ],
)
def test_what_was_measured_decides_the_mode(parameters, measured, mode):
    assert choose_mode(PerceptionParameters(**parameters).filters, measured) == mode
