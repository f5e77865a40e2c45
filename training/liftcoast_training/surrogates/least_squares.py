"""Levenberg-Marquardt on a torch module's weights.

With a few hundred weights and smooth data, second-order steps reach errors many times smaller
than L-BFGS or Adam do in the same seconds.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap
from tqdm import trange

from liftcoast_training.progress import Report

_BATCH_ROWS = 3000
_WEIGHT_DECAY = 1e-9


class RowError(nn.Module):
    """One row's error as a module, so that torch.func can swap in trial weights."""

    def __init__(self, error: Callable[[Tensor], Tensor], *networks: nn.Module) -> None:
        super().__init__()
        self.error, self.networks = error, nn.ModuleList(networks)

    def forward(self, row: Tensor) -> Tensor:
        return self.error(row)


def least_squares(module: RowError, rows: Tensor, steps: int, label: str, report: Report) -> None:
    shapes = {name: weight.shape for name, weight in module.named_parameters()}
    sizes = [shape.numel() for shape in shapes.values()]

    def unpacked(flat: Tensor) -> dict[str, Tensor]:
        pieces = zip(shapes.items(), flat.split(sizes), strict=True)
        return {name: piece.view(shape) for (name, shape), piece in pieces}

    def error(weights: dict[str, Tensor], row: Tensor) -> Tensor:
        return functional_call(module, weights, (row,))  # type: ignore[no-any-return]

    errors, gradients = vmap(error, (None, 0)), vmap(grad(error), (None, 0))
    flat = nn.utils.parameters_to_vector(module.parameters()).detach()
    identity, damping = torch.eye(len(flat), dtype=flat.dtype), 1e-2
    for step in trange(steps, desc=f"{label} surrogate", leave=False, disable=None):
        report(step / steps)
        batch = rows[torch.randperm(len(rows))[:_BATCH_ROWS]]
        residual = errors(unpacked(flat), batch)
        jacobian = torch.cat([g.flatten(1) for g in gradients(unpacked(flat), batch).values()], 1)
        curvature = jacobian.T @ jacobian / len(batch) + _WEIGHT_DECAY * identity
        slope = jacobian.T @ residual / len(batch) + _WEIGHT_DECAY * flat
        loss = residual.square().mean() + _WEIGHT_DECAY * flat.square().sum()
        while damping < 1e6:
            trial = flat - torch.linalg.solve(curvature + damping * identity, slope)
            trial_loss = errors(unpacked(trial), batch).square().mean()
            if trial_loss + _WEIGHT_DECAY * trial.square().sum() < loss:
                flat, damping = trial, max(damping / 2, 1e-10)
                break
            damping *= 3
    nn.utils.vector_to_parameters(flat, module.parameters())
