"""One prioritised replay memory (equations 16 and 17), held on the learner's device."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from liftcoast_training.rl.agent import ROW_WIDTH


class Sample(NamedTuple):
    """Batches drawn from the replay memory, with their importance weights."""

    indexes: Tensor
    rows: Tensor
    weights: Tensor


class ReplayMemory(nn.Module):
    """Driven laps, drawn in proportion to their priority.

    A whole round of batches is drawn from one running sum, which makes a sum tree needless.
    """

    rows: Tensor
    priorities: Tensor

    def __init__(
        self, capacity: int, exponent: float, floor: float, width: int = ROW_WIDTH
    ) -> None:
        super().__init__()
        self._exponent, self._floor = exponent, floor
        self.inserted = 0
        self.register_buffer("rows", torch.zeros(capacity, width))
        self.register_buffer("priorities", torch.zeros(capacity))

    def add(self, rows: Tensor, td_errors: Tensor) -> None:
        device = self.rows.device
        indexes = torch.arange(self.inserted, self.inserted + len(rows), device=device) % len(
            self.rows
        )
        self.rows[indexes] = rows.to(device)
        self.prioritise(indexes, td_errors.to(device))
        self.inserted += len(rows)

    def prioritise(self, indexes: Tensor, td_errors: Tensor) -> None:
        self.priorities[indexes] = (td_errors.abs() + self._floor) ** self._exponent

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
