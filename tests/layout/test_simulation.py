import math
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from evlayout_ros.simulation import shapes
from evlayout_ros.simulation.camera import PinholeCamera, orientation
from evlayout_ros.simulation.furnishing import KINDS
from evlayout_ros.simulation.models import read_models
from evlayout_ros.simulation.panorama import SIZE, Panorama, random_panoramas
from evlayout_ros.simulation.raster import Rays, scan
from evlayout_ros.simulation.renderer import render
from evlayout_ros.simulation.room import random_room, room_of
from evlayout_ros.simulation.scene import MIRROR, Lamp, Material, Place, Scene, about
from evlayout_ros.simulation.scenery import scenery_images, scenery_models
from evlayout_ros.simulation.textures import Textures
from evlayout_ros.simulation.view import View, _unhidden_parts, random_camera
from evlayout_ros.wireframe import LINE_KINDS
from evstream.errors import InputError
from evstream.events import Size
from evstream.simulation.rng import Rng
from support import shared

PLAN = np.array([(-2, -2), (2, -2), (2, 2), (-2, 2)], float)
EYE = np.array([0, 0, 1.5])
AHEAD = Place(2, 0, math.pi / 2)  # The wall on the x axis, from its middle to the left.


@pytest.fixture(scope="module")
def textures():
    return Textures()


@pytest.fixture
def scene(textures):
    scene = Scene(Rng(0), textures, PLAN, 3)
    scene.box(Place(0, 0, 0), (-2, 2), (0, 3), (-2, 2), Material(0, is_furniture=False))
    scene.label("wall", (2, 2, 0), (2, 2, 3))
    return scene


def evenly_lit(scene, textures):
    room = room_of(scene, PLAN, textures)
    return replace(room, light=room.light._replace(ambient=np.array([1.0, 0, 0, 0]), corner_gloom=0.0, glare=0.0))


def seen_ahead(room):
    """At 75 pixels a metre on the far wall."""
    return render(room, PinholeCamera(EYE, orientation(0, 0), Size(300, 300), math.pi / 2))[0]


def test_a_wall_cuts_the_lines_behind_it():
    plan = np.array([(-1, -1), (4, -1), (4, 1), (2, 1), (2, 4), (-1, 4)], float) - (3, 0)
    far_floor = np.array([[(-1, 4, 0), (-4, 4, 0)]], float)
    assert _unhidden_parts(far_floor, plan).tolist() == []
    far_side = np.array([[(-4, 6, 0), (-4, 0, 0)]], float)
    np.testing.assert_allclose(_unhidden_parts(far_side, plan), [[0, 1 / 3, 1]], atol=1e-5)


def test_a_scan_finds_the_distance_all_round():
    rays = Rays.all_round(np.array([0.3, 0.6, 0.45]), Size(64, 32))
    directions = rays.headings[:, None] + rays.slopes[:, None] * (0, 0, 1)
    expected = (directions / ((directions > 0) - rays.origin)).max(2)
    np.testing.assert_allclose(scan(shapes.BOX.corners, rays).nearness, expected, rtol=1e-4)


def test_a_panorama_puts_a_spot_at_its_bearing_and_latitude(scene, textures):
    scene.panel(AHEAD, about(1, 0.1), about(2.2, 0.1), 0.001, Material(1, glows=True))
    picture = Panorama.of(evenly_lit(scene, textures), EYE).picture
    rows, columns = np.nonzero(picture > 0.5)
    pixel = math.tau / SIZE.width
    assert (picture.shape, picture.dtype) == ((560, 1280), np.float16)
    assert math.pi - (columns.mean() + 0.5) * pixel == pytest.approx(math.atan2(1, 2), abs=pixel / 2)
    assert (279.5 - rows.mean()) * pixel == pytest.approx(math.atan2(0.7, math.hypot(1, 2)), abs=pixel / 2)


def test_a_board_casts_a_shadow(scene, textures):
    scene.lamps.append(Lamp((0, 0, 2.5), 10, shadow_blur=0.02))
    scene.panel(AHEAD, (0.3, 0.7), (1.8, 2.2), 1, Material(0))
    lit, shaded = seen_ahead(evenly_lit(scene, textures))[150, [225, 75]]
    assert lit - shaded > 0.4


def test_a_mirror_shows_what_is_behind_the_camera(scene, textures):
    scene.panel(AHEAD, (-1, 1), (0.5, 2.5), 0.01, Material(-6, gloss=MIRROR))
    scene.panel(AHEAD, (0.8, 1.6), (1, 2), 3.99, Material(2, glows=True))
    lamp, wall = seen_ahead(evenly_lit(scene, textures))[150, [120, 180]]
    assert (lamp, wall) == pytest.approx((2 + math.log(MIRROR), math.log(MIRROR)), abs=0.05)


def test_labels_lie_on_the_rendered_edges(textures):
    rng, on, beside = Rng("edges"), [], []
    for _ in range(4):
        room = random_room(rng, textures, furnished=False)
        view = View.of(room, random_camera(room, rng, Size(320, 240), 1.6))
        slope = np.pad(np.hypot(*np.gradient(view.picture)), 9)
        for x, y in view.labels(view.camera).wireframe.lines.mean(1).astype(int) + 9:
            on.append(slope[y, x])
            beside.append(slope[y + 7, x + 7])
    assert len(on) > 15 and np.median(on) > 4 * np.median(beside)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_room_is_closed_and_has_space_for_a_camera(kind, textures):
    rng = Rng(kind)
    room = random_room(rng, textures, kind=kind)
    spot = room.free_spot(rng, 0.5)
    assert room.clearance(*spot) > 0.2 and room.gaps(spot[None], (0.5, 0.5))[0] > 0.1
    assert scan(room.geometry.corners, Rays.all_round(np.append(spot, 0.5), Size(64, 32))).nearness.min() > 0.02
    assert (room.line_kinds == LINE_KINDS.index("floor")).sum() == len(room.plan)


def test_a_seed_gives_one_panorama_whose_floor_lines_lie_on_the_floor(textures):
    first, again = (next(random_panoramas(Rng(3), textures)) for _ in range(2))
    assert np.isfinite(first.picture).all() and (first.picture == again.picture).all()
    np.testing.assert_allclose(first.lines[first.line_kinds == LINE_KINDS.index("floor"), :, 2], -first.camera_height)


def test_a_library_gives_upright_models_at_their_size(tmp_path):
    path = tmp_path / "furniture.sh3f"
    with zipfile.ZipFile(path, "w") as library:
        entry = "name#{0}={1}\nmodel#{0}=/{1}.obj\nwidth#{0}=140\ndepth#{0}=200\nheight#{0}=90\n"
        library.writestr("PluginFurnitureCatalog.properties", entry.format(1, "Bed") + entry.format(2, "Sofa"))
        library.writestr("Bed.obj", "v 0 0 0\nv 5 0 0\nv 5 0 5\nv 0 0 5\nv 0 5 0\nf 1/1 2/1 3/1 4/1\nf 1 2 5\n")
        library.writestr("Sofa.obj", "v 0 0 0\nf 1 2 3\n")
    models = read_models(path)
    (bed,), (sofa,) = models["bed"], models["sofa"]
    assert bed.size == (1.4, 2, 0.9) and sorted(bed.mesh.corners[..., 2].sum(1)) == [0, 0, 1]
    with pytest.raises(InputError, match=r"Sofa\.obj"):
        _ = sofa.mesh


def test_scenery_that_is_held_out_is_not_trained_on():
    folder = shared("scenery")
    for read in (
        lambda held: {
            image.tobytes() for use in ("wall", "picture") for image in scenery_images(folder, use, 32, held)
        },
        lambda held: {model for models in scenery_models(folder, held).values() for model in models},
    ):
        trained, held_out = read(False), read(True)
        assert len(trained) > 2 * len(held_out) > 10 and not trained & held_out
