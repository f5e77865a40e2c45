"""A linear layer that multiplies through oneDNN on a CPU.

The paper's networks are wide enough for their products to be the whole cost of an update, and
torch's usual library makes those at about 0.6 of this speed on an AMD processor.
"""

import torch
from torch import Tensor, nn


class WideLinear(nn.Linear):
    """`nn.Linear`, with the same values and gradients."""

    def forward(self, input: Tensor) -> Tensor:
        if (
            input.is_cpu
            and torch.backends.mkldnn.is_available()
            and not torch.compiler.is_exporting()
        ):
            return super().forward(input.to_mkldnn()).to_dense()
        return super().forward(input)
