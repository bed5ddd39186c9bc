"""From a trained network to an int8 ONNX model."""

import copy
import logging
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from shoalwatch_agent.arrays import Pixels
from shoalwatch_training.detector.network import DetectorNet
from shoalwatch_training.networks import BehaviourNet, KeypointNet, SpeciesNet

SAMPLE_BATCHES = 6
"""How many batches the trainers of the small networks give `to_onnx`."""


@contextmanager
def _exported(model: torch.nn.Module, example: torch.Tensor, free_axes: Iterable[int]) -> Iterator[tuple[Path, Path]]:
    """The model's file in floats, and a place for its quantised form. The exporter's advice is not for our users."""
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"), torch.no_grad():
            exact = Path(folder, "float.onnx")
            axes = {"pixels": {axis: f"axis{axis}" for axis in free_axes}}
            torch.onnx.export(model, (example,), exact, input_names=["pixels"], dynamic_axes=axes, dynamo=False)
            yield exact, Path(folder, "int8.onnx")
    finally:
        logging.disable(logging.NOTSET)


def transformer_to_onnx(model: torch.nn.Module, sample: Pixels) -> bytes:
    """For one picture of any size. A transformer's ranges vary with the picture, so they are found as it runs."""
    from onnxruntime import quantization

    with _exported(model.eval(), torch.from_numpy(sample), free_axes=(1, 2)) as (exact, small):
        quantization.quantize_dynamic(exact, small, ["MatMul"], per_channel=True, reduce_range=True)
        return small.read_bytes()


def to_onnx(
    model: BehaviourNet | DetectorNet | KeypointNet | SpeciesNet, samples: Sequence[Pixels], free_axes: Iterable[int]
) -> bytes:
    """An int8 model that takes bytes. `samples` are batches that set the range of each layer."""
    from onnxruntime import quantization

    model = copy.deepcopy(model).eval()
    model.stem.fold()
    feeds = iter([{"pixels": sample.astype(np.float32)} for sample in samples])

    class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Any] | None:
            return next(feeds, None)

    with _exported(model, torch.from_numpy(samples[0]).float(), free_axes) as (exact, small):
        graph = onnx.load(exact).graph
        first = next(node.output[0] for node in graph.node if "pixels" in node.input)
        last = [node for node in graph.node if node.op_type in ("Conv", "Gemm")][-1]
        step_of_one = [{"scale": np.array(1, np.float32), "zero_point": np.array(0, np.uint8)}]
        quantization.quantize_static(
            exact,
            small,
            Samples(),
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool", "Resize"],
            nodes_to_exclude=[last.name],
            per_channel=True,
            reduce_range=True,  # 7-bit weights cannot saturate on processors without VNNI.
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={"TensorQuantOverrides": {first: step_of_one}, "CalibMovingAverage": True},
        )
        quantised = onnx.load(small)
    _take_bytes(quantised.graph, first)
    return bytes(quantised.SerializeToString())


def _take_bytes(graph: onnx.GraphProto, first: str) -> None:
    """The input is already quantised, with a step of one, so the node that would quantise it can go."""
    quantiser = next(node for node in graph.node if node.op_type == "QuantizeLinear" and node.input[0] == first)
    for node in graph.node:
        if node.input and node.input[0] == quantiser.output[0]:
            node.input[0] = first
    graph.node.remove(quantiser)
    graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    del graph.value_info[:]
