"""A parameter file may serve a whole robot, and may be hostile."""

import numpy as np
import pytest

from evbridge_ros.parameters import BridgeParameters
from evp.launching.parameter_files import resolved
from evstream.errors import InputError
from evstream.geometry.inivation import BUILT_IN_IMU
from evstream.geometry.lens import read_calibration

ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))
DEEP_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "p.yaml").write_text(text)
        return resolved(str(tmp_path / "p.yaml"))

    return read_text


def test_what_is_for_other_nodes_or_for_ros_is_left_alone(read, capsys):
    settings = read(
        "/**: {ros__parameters: {use_sim_time: true, robot_name: r1}}\n"
        "amcl: {ros__parameters: {max_particles: 2000}}\n"
        "fridge: {ros__parameters: {celsius: 4}}\n"
        "gesture: {ros__parameters: {mirrored: true, qos_overrides: {/gesture/label: {publisher: {depth: 1}}}}}\n"
    )
    assert settings.gesture.mirrored and settings.use_sim_time and not capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("amcl: {ros__parameters: {max_particles: 2000}}", "no section for bridge"),
        ("/**: {ros__parameters: {treshold: 0.6}}", "did you mean 'threshold'?"),
    ],
)
def test_what_may_be_another_nodes_gives_only_a_warning(text, words, read, capsys):
    assert read(text) == resolved("") and words in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("gestures: {ros__parameters: {mirrored: true}}\nlayout: {ros__parameters: {threshold: 0.4}}", "'gesture'?"),
        ("layout_node: {ros__parameters: {threshold: 0.4}}", "did you mean 'layout'?"),
        ("gesture: {ros_parameters: {mirrored: true}}", "spelt 'ros__parameters'"),
        ("gesture: {ros__parameters: {mirored: true}}", "did you mean 'mirrored'?"),
        ("/**: {ros__parameters: {use_sim_time: 1}}", "use_sim_time must be of type bool"),
        ("/**: {ros__parameters: {qos_overrides./a.publisher.reliability: sure}}", "one of reliable"),
    ],
)
def test_a_near_miss_is_named(text, words, read):
    with pytest.raises(InputError) as caught:
        read(text)
    assert words in str(caught.value)


@pytest.mark.parametrize("typed", ["00050423", "00050489", "1e5", "0x1F", "12_3", "2024-01-01"])
def test_a_serial_number_stays_as_typed(typed, read):
    bridge = read(f"bridge:\n  ros__parameters:\n    serial_number: {typed}\n    modbus_register: 0x10\n").bridge
    assert (bridge.serial_number, bridge.modbus_register) == (typed, 16)


def test_a_serial_number_that_ros_has_read_as_a_number_is_refused():
    with pytest.raises(InputError, match="put it in quotes"):
        BridgeParameters(serial_number=20755)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ALIASES, "more than 50000 values"),
        (DEEP_ALIASES, "more than 32 deep"),
        ("[" * 100_000, "more than 32 deep"),
        ("a: &a [*a]", "holds itself"),
        ("#" * 2_000_000, "larger than 1 MiB"),
        ("a: !!bool maybe", "not usable YAML"),
    ],
    ids=["aliases", "deep aliases", "deep", "cycle", "large", "tag"],
)
def test_yaml_has_limits(text, words, read, tmp_path):
    for attempt in (lambda: read(text), lambda: read_calibration(tmp_path / "p.yaml")):
        with pytest.raises(InputError, match=words):
            attempt()


def test_the_preset_for_libcaer_driver_mounts_the_built_in_imu():
    settings = resolved("libcaer_driver")
    for node in (settings.gesture, settings.layout):
        np.testing.assert_allclose(node.mountings()[0].pose, BUILT_IN_IMU.pose, atol=1e-6)
