"""One prioritised replay memory (equations 16 and 17), held on the learner's device."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

ROW_WIDTH = 12
"""A state and the state after it. The critic works out the lap between them for itself."""


class Sample(NamedTuple):
    indexes: Tensor
    rows: Tensor
    weights: Tensor


class Replay(nn.Module):
    """A whole round of batches is drawn from one running sum, which makes a sum tree needless."""

    rows: Tensor
    priorities: Tensor

    def __init__(self, capacity: int, exponent: float, floor_s: float) -> None:
        super().__init__()
        self._exponent, self._floor_s = exponent, floor_s
        self.inserted = 0
        self.register_buffer("rows", torch.zeros(capacity, ROW_WIDTH))
        self.register_buffer("priorities", torch.zeros(capacity))

    def add(self, rows: Tensor, td_errors_s: Tensor) -> None:
        device = self.rows.device
        indexes = torch.arange(self.inserted, self.inserted + len(rows), device=device) % len(
            self.rows
        )
        self.rows[indexes] = rows.to(device)
        self.prioritise(indexes, td_errors_s.to(device))
        self.inserted += len(rows)

    def prioritise(self, indexes: Tensor, td_errors_s: Tensor) -> None:
        self.priorities[indexes] = (td_errors_s.abs() + self._floor_s) ** self._exponent

    def sample(self, batches: int, batch_size: int, importance_exponent: float) -> Sample:
        filled = self.priorities[: self.inserted]
        running = filled.cumsum(0, dtype=torch.float64)
        draws = torch.rand(batches, batch_size, dtype=torch.float64, device=filled.device)
        indexes = torch.searchsorted(running, draws * running[-1]).clip(max=len(filled) - 1)
        weights = filled[indexes] ** -importance_exponent
        return Sample(indexes, self.rows[indexes], weights / weights.amax(dim=1, keepdim=True))

    def get_extra_state(self) -> int:
        return self.inserted

    def set_extra_state(self, state: int) -> None:
        self.inserted = state
