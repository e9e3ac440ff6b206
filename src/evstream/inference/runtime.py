"""Runs a model's graphs: through ONNX Runtime on a CPU, through PyTorch on a GPU."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from evstream.errors import InputError, one_line
from evstream.extras import require
from evstream.inference.model_file import ModelFile

Graph = Callable[..., list[np.ndarray]]
T = TypeVar("T")


def loaded(path: Path, task: str, device: str, make: Callable[[ModelFile, str], T]) -> T:
    """What `make` builds from a model file. It should run the model once, to show that it works."""
    if path.exists() and not path.is_file():  # Reading a pipe or a device may never end.
        raise InputError(f"the model {path} is not a file")
    file = ModelFile.load(path, task, graphs_only=device == "cpu")
    try:
        return make(file, device)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise InputError(f"cannot run the model {path}: {one_line(error)}") from error


def load_graphs(model: ModelFile, device: str, build_network: Callable[[], Any]) -> dict[str, Graph]:
    """Each graph by its name: that of its PyTorch module, or "network" for the whole."""
    if device == "cpu":
        return {name: _onnx_graph(graph) for name, graph in model.graphs.items()}
    if not require("torch", "train").cuda.is_available():
        raise InputError(f"the device '{device}' is not available: PyTorch finds no GPU")
    return torch_graphs(model, device, build_network())


def load_weights(network: Any, weights: dict[str, np.ndarray]) -> None:
    import torch

    network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})


def torch_graphs(model: ModelFile, device: str, network: Any) -> dict[str, Graph]:
    import torch

    load_weights(network, model.weights)
    network.to(device).eval()

    def graph(module: torch.nn.Module) -> Graph:
        @torch.inference_mode()
        def run(*arrays: np.ndarray) -> list[np.ndarray]:
            outputs = module(*(torch.from_numpy(array).to(device) for array in arrays))
            return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]

        return run

    return {name: graph(getattr(network, name, network)) for name in model.graphs}


def _onnx_graph(graph: bytes) -> Graph:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # More threads spin, and take the other nodes' cores.
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # Its block would be held beside the arena's, for no gain in speed.
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    names = [given.name for given in session.get_inputs()]
    return lambda *arrays: session.run(None, graph_inputs(names, arrays))


def graph_inputs(names: list[str], arrays: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """The exporter drops inputs that a network does not use, so each name ends in its position."""
    return {name: arrays[int(name.rpartition("_")[2])] for name in names}
