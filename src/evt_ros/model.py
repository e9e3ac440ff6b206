"""A gesture model, ready to run on a stream."""

from pathlib import Path

from evstream.inference.model_file import ModelFile
from evstream.inference.runtime import loaded
from evstream.resources import user_path
from evt_ros.inference.gesture_model import GestureModel
from evt_ros.inference.patch_model import PatchModel
from evt_ros.inference.region_model import RegionModel
from evt_ros.network.shape import REGIONS

TASK = "gestures"
SHIPPED_MODEL = Path(__file__).with_name("gestures.evmodel")


def model_from(file: ModelFile, device: str = "cpu") -> GestureModel:
    return (RegionModel if file.network.get("architecture") == REGIONS else PatchModel)(file, device)


def load_model(path: str = "", device: str = "cpu") -> GestureModel:
    """The shipped model, where no path is given."""
    return loaded(user_path(path) if path else SHIPPED_MODEL, TASK, device, model_from)
