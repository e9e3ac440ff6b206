from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from evlayout_ros.estimator import Estimate, LayoutEstimator
from evlayout_ros.mapping.placement import place
from evlayout_ros.output.markers import COLOURS, marker_array
from evlayout_ros.output.messages import METRIC, layout_message
from evlayout_ros.output.overlay import draw_on_rgb, is_useless
from evlayout_ros.output.topics import MARKERS, WIREFRAME
from evlayout_ros.parameters import LayoutParameters
from evlayout_ros.simulation.camera import PinholeCamera, orientation
from evlayout_ros.simulation.room import random_room
from evlayout_ros.simulation.sequence import Rig, RoomSequence, random_path
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.view import View
from evlayout_ros.wireframe import CEILING, JUNCTION_KINDS, LINE_KINDS, Tracked, Wireframe
from evstream.events import Events, Size
from evstream.geometry.lens import Lens, pinhole
from evstream.health import Health
from evstream.samples import Calibration, Device, Frame, Imu, Mounting
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from support import as_message, assert_same, clip_of, cut_anywhere, random_events

SIZE = Size(640, 360)
ROOM = random_room(Rng("room", 2), Textures(), False, "bedroom", np.array([(0, 0), (5.5, 0), (5.5, 4.5), (0, 4.5)]))
CAMERA = PinholeCamera(np.array([1.2, 1.0, 1.4]), orientation(0.7, 0), SIZE, 1.3)
LENS = Lens(pinhole(SIZE, CAMERA.focal_length))


@cache
def samples():
    rng = Rng("tracking")
    sequence = RoomSequence(ROOM, random_path(ROOM, CAMERA, "hand", 2.0, rng), Rig(), rng)
    return [sample for sample in (*sequence.setup(), *sequence.samples(0, 600_000)) if not isinstance(sample, Estimate)]


def truth_at(camera):
    return View.of(ROOM, replace(CAMERA, size=Size(32, 24), field_of_view=2.0)).labels(camera)


def is_rgb(sample):
    return isinstance(sample, Frame) or getattr(sample, "device", None) is Device.RGB_CAMERA


def run(estimator, stream):
    return [estimate for sample in stream for estimate in estimator.take(sample)]


def test_metres_are_exact_for_exact_lines():
    camera = replace(CAMERA, rotation=orientation(0.7, -0.1, 0.05))
    truth = truth_at(camera)
    placement = place(truth.wireframe, LENS, -camera.rotation[:, 2], 1.4)
    in_room = placement.lines @ camera.rotation + camera.position
    for kind, height in ((1, 0), (2, ROOM.height)):
        np.testing.assert_allclose(in_room[truth.wireframe.line_kinds == kind][..., 2], height, atol=0.01)
    np.testing.assert_allclose(sorted(placement.distances), sorted(ROOM.plan.max(0) - camera.position[:2]), atol=0.01)
    message = as_message(layout_message(Estimate(0, SIZE, truth, placement, False), 5, "f"), WIREFRAME.type)
    assert message.geometry == METRIC and {wall.id for wall in message.walls} == {
        line.id for line in message.lines if line.kind == "floor"
    }


def test_each_frame_gets_one_estimate_with_walls_in_metres(detector):
    estimates = run(LayoutEstimator(detector, SIZE, LayoutParameters(camera_height=1.4)), samples())
    frames = [sample.t for sample in samples() if isinstance(sample, Frame)]
    assert [estimate.t for estimate in estimates if estimate.t >= frames[0]] == frames and not estimates[-1].degraded
    distances = [distance for estimate in estimates if estimate.placement for distance in estimate.placement.distances]
    error = np.median(np.abs(np.array(distances)[:, None] / (ROOM.plan.max(0) - CAMERA.position[:2]) - 1).min(1))
    print(f"median error of the walls' distances: {error:.1%}")
    assert error < 0.25


def test_results_do_not_depend_on_packet_cuts(detector):
    events = Events.join([sample for sample in samples() if isinstance(sample, Events)])
    whole, cut = (run(LayoutEstimator(detector, SIZE), cut_anywhere(events, pieces)) for pieces in (0, 300))
    assert [estimate.t for estimate in whole] == [estimate.t for estimate in cut]
    assert len(whole[-1].tracked.line_ids)
    np.testing.assert_array_equal(whole[-1].tracked.wireframe.lines, cut[-1].tracked.wireframe.lines)


def test_a_recording_that_ends_in_a_thinned_stretch_gives_a_layout_at_its_end(detector):
    events = random_events(500_000, SIZE, duration=45_000)
    estimator = LayoutEstimator(detector, SIZE)
    estimator.take(events)
    assert estimator.wanted_from > events.t[-1]
    assert [estimate.t for estimate in estimator.flush()] == [events.t[-1]]
    assert_same(estimator.window, events[-len(estimator.window) :])
    assert len(estimator.window) > 25_000


def test_a_calibration_straightens_what_the_lens_has_bent(detector):
    calibration = replace(pinhole(SIZE, 1.15 * CAMERA.focal_length), distortion=(-0.35, 0.1, 0, 0, 0))
    bent, events = Lens(calibration), Events.join([sample for sample in samples() if isinstance(sample, Events)])
    events, rays = events[-50_000:], LENS.rays(np.stack(np.meshgrid(*map(np.arange, SIZE)), 2) + 0.5)

    def ceiling_map(seen_through, known):
        x, y = seen_through.pixels(rays)[events.y, events.x].T
        seen = Events.of(events.t, x.clip(0), y.clip(0), events.p).where((x >= 0) & (y >= 0)).inside(SIZE)
        return detector.gathered(detector(seen, known))[CEILING]

    straight = ceiling_map(bent.straight, bent.straight)
    corrected, uncorrected = (np.abs(ceiling_map(bent, known) - straight).sum() for known in (bent, bent.straight))
    assert corrected < 0.6 * uncorrected


@pytest.mark.parametrize(("rate", "is_healthy"), [(None, False), (0.0, True), (0.3, False)])
def test_a_blind_camera_has_a_healthy_room_only_while_it_is_known_to_rest(detector, rate, is_healthy):
    estimator, end = LayoutEstimator(detector, SIZE), 600_000
    run(
        estimator,
        [sample for sample in samples() if isinstance(sample, Events) or (rate is not None and not is_rgb(sample))],
    )
    force = next(sample for sample in reversed(samples()) if isinstance(sample, Imu)).acceleration
    for part in filter(len, cut_anywhere(interference.background_noise(SIZE, 1_200_000, 0.5, Rng(0)), 200)):
        imu = [] if rate is None else [Imu(end + int(part.t[-1]), (0, 0, rate), force)]
        run(estimator, [replace(part, t=part.t + end), *imu])
    last = estimator.estimate_at(end + 1_200_000)
    assert len(last.tracked.line_ids) and last.degraded != is_healthy


def test_the_layout_stays_through_noise_a_gesture_and_a_drifting_gyro(detector):
    estimator = LayoutEstimator(detector, SIZE)
    run(estimator, samples())
    estimator.flush()
    person = clip_of("left_arm_clockwise", size=SIZE).events
    still = interference.mixed(person, interference.background_noise(SIZE, 2_500_000, 1, Rng(0)))
    stream = [
        sample
        for part in cut_anywhere(replace(still, t=still.t + 10**6), 400)
        if len(part)
        for sample in (part, Imu(int(part.t[-1]), (0, 0, 0.05), (0, 0, 9.8)))
    ]
    first, *_, last = run(estimator, stream)
    assert last.tracked.line_ids.tolist() == first.tracked.line_ids.tolist() != []
    np.testing.assert_allclose(last.tracked.wireframe.lines, first.tracked.wireframe.lines, atol=1)


def test_a_bare_corner_is_looked_at_only_while_a_gyro_shows_a_turn(detector):
    t = np.arange(0, 200_000, 2)
    corner = Events.of(t, 300 + t // 10_000 + t // 2 % 7, t // 2 % 359, t // 2 % 2)
    for rate, is_looked_at in ((0.05, False), (1.0, True)):
        estimator = LayoutEstimator(detector, SIZE)
        parts = (corner[first : first + 1000] for first in range(0, len(corner), 1000))
        stream = [sample for part in parts for sample in (part, Imu(int(part.t[-1]), (0, 0, rate), (0, 0, 9.8)))]
        run(estimator, [*samples()[:3], *stream])
        assert bool(estimator.detections) == is_looked_at


@pytest.mark.parametrize("hertz", [0.1, 5, 40])
def test_noise_alone_gives_no_lines(detector, hertz):
    rng = Rng(hertz)
    faults = (
        interference.hot_pixels(SIZE, 500_000, 20, 1000, rng),
        interference.flicker(SIZE, 500_000, 100, hertz, rng),
    )
    estimates = run(
        LayoutEstimator(detector, SIZE),
        [interference.mixed(interference.background_noise(SIZE, 500_000, hertz, rng), *faults)],
    )
    assert len(estimates) >= 14 and not any(len(estimate.tracked.line_ids) for estimate in estimates)


@pytest.mark.parametrize(
    ("lost", "words"), [((Imu,), "IMU has stopped"), ((Frame, Calibration), "RGB frames have stopped")]
)
def test_losing_a_sensor_degrades_the_output_but_never_stops_it(detector, lost, words):
    estimator = LayoutEstimator(detector, SIZE)
    estimates = run(estimator, [sample for sample in samples() if not (isinstance(sample, lost) and sample.t > 50_000)])
    estimator.describe(health := Health())
    assert estimates[-1].t > 560_000 and estimates[-1].degraded and len(estimates[-1].tracked.line_ids)
    assert words in " ".join(health.problems)


def test_only_the_output_after_a_skipped_detection_is_degraded(detector):
    estimator = LayoutEstimator(detector, SIZE)
    events = Events.join([sample for sample in samples() if isinstance(sample, Events)])
    early, late = events[events.t < 90_000], events[(events.t >= 90_000) & (events.t < 150_000)]
    run(estimator, [early])
    assert not estimator.estimate_at(90_000).degraded
    assert [estimate.degraded for estimate in estimator.take_live(late, is_behind=True)] == [True, True]
    assert estimator.skipped == 2
    estimator.flush()
    assert not estimator.estimate_at(200_000).degraded


def test_an_imu_without_extrinsics_is_not_fused(detector):
    estimator = LayoutEstimator(detector, SIZE)
    run(estimator, [sample for sample in samples()[:50] if not isinstance(sample, Mounting)])
    estimator.describe(health := Health())
    assert estimator.attitude.up is None and "imu_pose" in health.problems[0]


def markers_of(estimate, frame):
    return as_message(marker_array(estimate, LENS, 7, frame), MARKERS.type).markers


def test_ids_and_counts_go_on_after_a_restart(detector):
    first = LayoutEstimator(detector, SIZE)
    ids = {id for estimate in run(first, samples()) for id in estimate.tracked.line_ids}
    second = LayoutEstimator(detector, SIZE, follows=first)
    assert min(run(second, samples())[-1].tracked.line_ids) > max(ids) and second.detections == 2 * first.detections


def points_of(marker):
    return np.array([(point.x, point.y, point.z) for point in marker.points])


def test_each_kind_is_one_marker_that_lies_where_its_lines_or_junctions_do():
    tracked = truth_at(CAMERA)
    wireframe, placement = tracked.wireframe, place(tracked.wireframe, LENS, CAMERA.rotation @ (0, 0, -1), 1.4)
    placement.lines[0] = np.nan
    markers = {(own.ns, own.id): own for own in markers_of(Estimate(0, SIZE, tracked, placement, False), "f")[1:]}
    for kind in set(wireframe.line_kinds):
        marker, own = markers.pop((LINE_KINDS[kind], 0)), wireframe.line_kinds == kind
        ends, is_placed = points_of(marker).reshape(-1, 2, 3), np.isfinite(placement.lines[own, 0, 0])
        assert marker.type == marker.LINE_LIST and LENS.pixels(ends) == pytest.approx(wireframe.lines[own], abs=0.01)
        assert (ends[is_placed] == placement.lines[own][is_placed]).all() and (ends[~is_placed, :, 2] == 2).all()
        colours = marker.colors or [marker.color] * len(marker.points)
        assert [colour.g == marker.color.g for colour in colours] == is_placed.repeat(2).tolist()
    for kind in set(wireframe.junction_kinds):
        marker, own = markers.pop(("junction", kind)), wireframe.junction_kinds == kind
        assert marker.type == marker.SPHERE_LIST and round(255 * marker.color.r) == COLOURS[JUNCTION_KINDS[kind]][0]
        assert LENS.pixels(points_of(marker)) == pytest.approx(wireframe.junctions[own], abs=0.01)
    assert not markers


def test_markers_leave_nothing_stale():
    for tracked in (truth_at(CAMERA), Tracked()):
        clear, *markers = markers_of(Estimate(0, SIZE, tracked, None, False), "f")
        assert (clear.action, clear.ns) == (clear.DELETEALL, "")
        assert sum(len(marker.points) for marker in markers) == 2 * len(tracked.line_ids) + len(tracked.junction_ids)
        assert len({(marker.ns, marker.id) for marker in (clear, *markers)}) == len(markers) + 1
        assert {(marker.header.frame_id, marker.header.stamp.nanosec) for marker in (clear, *markers)} == {("f", 7)}


def test_the_overlay_goes_through_both_lenses(detector):
    estimator, rgb = (
        LayoutEstimator(detector, SIZE),
        replace(pinhole(Size(400, 400), 200.0, Device.RGB_CAMERA), distortion=(-0.2, 0, 0, 0, 0)),
    )
    line = Wireframe(
        np.array([[(320 + 0.5 * CAMERA.focal_length, 30), (320 + 0.5 * CAMERA.focal_length, 330)]]),
        np.zeros(1, int),
        np.ones(1),
    )
    estimate, picture = Estimate(0, SIZE, Tracked(line), None, False), np.zeros((400, 400, 3), np.uint8)
    assert not draw_on_rgb(picture, estimate, estimator) and is_useless(picture, None)
    run(estimator, [pinhole(SIZE, CAMERA.focal_length), rgb, Mounting(0, Device.RGB_CAMERA, np.eye(4))])
    assert draw_on_rgb(picture, estimate, estimator)
    assert picture[200, :, 1].argmax() == pytest.approx(200 + 200 * 0.5 * (1 - 0.2 * 0.25), abs=2)
