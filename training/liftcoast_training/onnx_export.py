"""A torch module with one `[batch, width]` input, as a self-contained ONNX graph."""

import logging
import warnings
from collections.abc import Sequence

import torch
from torch import nn


def export_onnx(
    module: nn.Module, input_name: str, output_names: Sequence[str], width: int = 6
) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # raised by the exporter about itself
        program = torch.onnx.export(
            module.eval(),
            (torch.ones(5, width),),
            input_names=[input_name],
            output_names=list(output_names),
            dynamic_shapes=({0: "batch"},),
            opset_version=18,
            external_data=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        del part.metadata_props[:]  # they hold absolute source paths
    return bytes(model.SerializeToString())
