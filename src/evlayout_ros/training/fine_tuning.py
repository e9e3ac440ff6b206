"""What `evp train` does for a layout model that starts from another."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evlayout_ros.detection.detector import SHIPPED_MODEL
from evlayout_ros.detection.representations import Representation
from evlayout_ros.network.shape import Shape
from evstream.inference.model_file import ModelFile
from evstream.settings import from_mapping

if TYPE_CHECKING:
    from evlayout_ros.training.task import LayoutTask, Recipe

_FEWEST_WINDOWS = 20


def default_start(recipe: "Recipe") -> Path | None:
    return SHIPPED_MODEL if recipe.fine_tune else None


def inherited(start: ModelFile) -> dict[str, Any]:
    """The recipe's settings that follow from the model, with the defaults of those that an older one lacks."""
    return {
        "network": asdict(from_mapping(Shape, start.network, "network")),
        "preprocessing": asdict(from_mapping(Representation, start.preprocessing, "preprocessing")),
        "imagenet": "none",
    }


def compare(task: "LayoutTask", start: ModelFile, model: ModelFile) -> str:
    """Adds the first model's scores to the new one's metrics, and says how they differ."""
    # The held-out windows are pre-processed as the recipe says, which the first model must expect too.
    if inherited(start)["preprocessing"] != model.preprocessing:
        return ""
    before = model.metrics["before_training"] = task.validated(start)
    after = model.metrics.get("validation") or model.metrics["simulated_validation"]
    if not (count := after["windows"]):
        return "No window was held out, so nothing was measured: that takes ten labels or more"
    doubt = f", too few to go by; label {10 * _FEWEST_WINDOWS} or more" if count < _FEWEST_WINDOWS else ""
    return f"sAP was {before['sAP']} before and is {after['sAP']} after, on {count} held-out windows{doubt}"
