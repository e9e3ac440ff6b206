"""From a PyTorch network to the parts of a model file."""

import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from evstream.inference.runtime import graph_inputs


def weight_arrays(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def onnx_graph(module: nn.Module, example: dict[str, Tensor], free_axes: dict[str, int] | None = None) -> bytes:
    """The graph of `module.forward`. Inputs keep the example's shape, except on `free_axes`."""
    free = free_axes or {}
    with _quiet():
        program = torch.onnx.export(
            module.eval(),
            tuple(tensor.detach() for tensor in example.values()),
            input_names=[f"{name}_{position}" for position, name in enumerate(example)],
            dynamic_shapes=tuple({free[name]: torch.export.Dim.DYNAMIC} if name in free else None for name in example),
            opset_version=18,
            verbose=False,
        )
    assert program
    model = program.model_proto
    # These hold stack traces with this machine's paths, and shapes that the quantiser would rather find itself.
    for part in (model.graph, *model.graph.node):
        part.ClearField("metadata_props")
    model.graph.ClearField("value_info")
    return model.SerializeToString()


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser give advice about optional packages and steps that we do not need."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)


def quantised(graph: bytes, examples: Sequence[Sequence[np.ndarray]] = ()) -> bytes:
    """With its matrix products in 8 bits. Given inputs to calibrate on, its inner convolutions too."""
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic, quantize_static

    model = onnx.load_from_string(graph)
    convolutions = [node.name for node in model.graph.node if node.op_type == "Conv"]
    feeds = (graph_inputs([given.name for given in model.graph.input], arrays) for arrays in examples)
    # Without VNNI instructions, products of full 8-bit weights can overflow.
    options = {"reduce_range": True, "per_channel": True}
    with tempfile.TemporaryDirectory() as folder, _quiet():
        onnx.save(model, path := Path(folder, "graph.onnx"))
        if examples:
            quantize_static(
                path, path, SimpleNamespace(get_next=lambda: next(feeds, None)),
                op_types_to_quantize=["Conv", "Relu"], nodes_to_exclude=[convolutions[0], convolutions[-1]],
                activation_type=QuantType.QUInt8, **options,
            )  # fmt: skip
        quantize_dynamic(path, path, ["MatMul"], **options)
        return path.read_bytes()


def flops(module: nn.Module, example: dict[str, Tensor]) -> int:
    """Of one call, with multiplications and additions counted separately."""
    with FlopCounterMode(display=False) as counter:
        module(*(tensor.detach() for tensor in example.values()))
    return counter.get_total_flops()


def parameter_count(network: nn.Module) -> int:
    return sum(weight.numel() for weight in network.parameters())
