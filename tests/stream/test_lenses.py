from dataclasses import replace

import numpy as np
import pytest

from evlayout_ros.estimator import LayoutEstimator
from evstream.errors import InputError
from evstream.geometry.lens import Lens, pinhole, read_calibration
from evstream.health import Health
from evstream.samples import Device
from support import SMALL, VGA, calibration_file


@pytest.mark.parametrize(
    ("model", "angle"),
    [*((name, 0.6) for name in ("equidistant", "Equidistant", "kannala_brandt", "KB4")), ("radtan", np.arctan(0.6))],
)
def test_a_lens_model_is_understood_by_any_of_its_names(model, angle, tmp_path):
    lens = Lens(read_calibration(calibration_file(tmp_path / "c.yaml", VGA, model)))
    assert np.arccos(lens.rays(np.array([320.5 + 0.6 * 500, 240.5]))[2]) == pytest.approx(angle)


@pytest.mark.parametrize(
    ("model", "distortion", "words"),
    [
        ("double_sphere", [0.1, 0.5], "'double_sphere' is not plumb_bob"),
        ("equidistant", [0, 0, 0, 0, 0.1], "at most 4"),
        ("plumb_bob", [1e200], "describe no lens"),
    ],
)
def test_any_other_lens_is_refused(model, distortion, words, tmp_path):
    with pytest.raises(InputError, match=words):
        read_calibration(calibration_file(tmp_path / "c.yaml", VGA, model, distortion))


@pytest.mark.parametrize(
    ("calibration", "words"),
    [
        (pinhole(SMALL, 100), "event camera's calibration is not used: it is for 128x128, and the sensor is 640x480"),
        (replace(pinhole(VGA, 100), distortion_model="fov"), "event camera's calibration is not used: its lens model"),
        (pinhole(VGA, float("nan"), Device.RGB_CAMERA), "RGB camera's calibration is not used"),
    ],
)
def test_camera_info_that_cannot_be_used_is_reported_until_a_good_one_comes(calibration, words, detector):
    estimator = LayoutEstimator(detector, VGA)
    estimator.take(calibration)
    estimator.describe(health := Health())
    assert words in health.problems[0] and not estimator.calibrations
    estimator.take(pinhole(VGA, 100, calibration.device))
    estimator.describe(health := Health())
    assert not health.problems and estimator.calibrations


def test_a_calibration_from_parameters_outlasts_camera_info(detector):
    (estimator := LayoutEstimator(detector, VGA)).set_up(pinhole(VGA, 300), [])
    estimator.take(pinhole(VGA, 100))
    assert estimator.lens.matrix[0, 0] == 300
