"""A linear layer that multiplies through oneDNN on a CPU.

The paper's networks are wide enough for their products to be the whole cost of an update, and
torch's usual library makes those at half this speed on an AMD processor.
"""

from typing import Any

import torch
from torch import Tensor, nn


def _product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right.T + bias`."""
    return torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")  # type: ignore[no-any-return]


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(inputs, weight)
        return _product(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = context.saved_tensors
        to_inputs = _product(slope, weight.T)
        if not context.needs_input_grad[1]:
            return to_inputs, None, None
        return to_inputs, _product(slope.T, inputs.T), slope.sum(dim=0)


class WideLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if (
            input.is_cpu
            and torch.backends.mkldnn.is_available()
            and not torch.compiler.is_exporting()
        ):
            return _Linear.apply(input, self.weight, self.bias)  # type: ignore[no-any-return,no-untyped-call]
        return super().forward(input)
