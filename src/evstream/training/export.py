"""From a PyTorch network to the parts of a model file."""

import io
import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from evstream.inference.runtime import graph_inputs


def weight_arrays(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, weights: dict[str, np.ndarray]) -> None:
    network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})


def onnx_graph(module: nn.Module, example: dict[str, Tensor], free_axes: dict[str, int] | None = None) -> bytes:
    """The graph of `module.forward`. Inputs keep the example's shape, except on `free_axes`."""
    graph = io.BytesIO()
    names = {name: f"{name}_{position}" for position, name in enumerate(example)}
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes a second where its successor takes a minute.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(example.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(names.values()),
            dynamic_axes={names[name]: {axis: "count"} for name, axis in (free_axes or {}).items()},
            opset_version=17,
            dynamo=False,
        )
    return graph.getvalue()


def quantised(graph: bytes, examples: Sequence[Sequence[np.ndarray]] = ()) -> bytes:
    """With its matrix products in 8 bits. Given inputs to calibrate on, its inner convolutions too."""
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic, quantize_static

    model = onnx.load_from_string(graph)
    convolutions = [node.name for node in model.graph.node if node.op_type == "Conv"]
    feeds = (graph_inputs([given.name for given in model.graph.input], arrays) for arrays in examples)
    # Without VNNI instructions, products of full 8-bit weights can overflow.
    options = {"reduce_range": True, "per_channel": True}
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder, "graph.onnx"))
        logging.disable(logging.WARNING)  # It advises a pre-processing step that small graphs do not need.
        try:
            if examples:
                quantize_static(
                    path, path, SimpleNamespace(get_next=lambda: next(feeds, None)),
                    op_types_to_quantize=["Conv", "Relu"], nodes_to_exclude=[convolutions[0], convolutions[-1]],
                    activation_type=QuantType.QUInt8, **options,
                )  # fmt: skip
            quantize_dynamic(path, path, ["MatMul"], **options)
        finally:
            logging.disable(logging.NOTSET)
        return path.read_bytes()


def flops(module: nn.Module, example: dict[str, Tensor]) -> int:
    """Of one call, with multiplications and additions counted separately."""
    with FlopCounterMode(display=False) as counter:
        module(*(tensor.detach() for tensor in example.values()))
    return counter.get_total_flops()


def parameter_count(network: nn.Module) -> int:
    return sum(weight.numel() for weight in network.parameters())
