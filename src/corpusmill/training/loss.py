"""The output layer and its cross-entropy in one, a few rows at a time.

A small model's logits are its largest tensor by far. Taking their gradient while they are still in the cache means
that they never exist whole.
"""

from typing import Any

import torch
from torch import Tensor

_CPU_ROWS = 256
_GPU_ROWS = 4096


def head_loss(hidden: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
    """Equals `cross_entropy(hidden @ weight.T, targets)`."""
    loss: Tensor = _HeadLoss.apply(hidden, weight, targets, torch.is_grad_enabled())  # type: ignore[no-untyped-call]
    return loss


class _HeadLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, targets: Tensor, wants_gradient: bool) -> Tensor:
        device = hidden.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
        rows = min(_CPU_ROWS if device == "cpu" else _GPU_ROWS, len(hidden))
        inputs, matrix = hidden.to(dtype), weight.to(dtype)
        buffer, total = matrix.new_empty(rows, len(weight)), weight.new_zeros(())
        if wants_gradient:
            ctx.gradients = torch.empty_like(hidden), torch.zeros_like(weight)
        for start in range(0, len(hidden), rows):
            x, wanted = inputs[start : start + rows], targets[start : start + rows, None]
            logits = torch.mm(x, matrix.T, out=buffer[: len(x)]).to(weight.dtype)
            log_probabilities = torch.log_softmax(logits, 1, out=logits)
            total -= log_probabilities.gather(1, wanted).sum()
            if wants_gradient:
                errors = log_probabilities.exp_().scatter_add_(1, wanted, logits.new_full(wanted.shape, -1)).to(dtype)
                ctx.gradients[0][start : start + rows] = errors @ matrix
                ctx.gradients[1].add_(errors.T @ x)
        ctx.rows = len(hidden)
        return total / len(hidden)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None, None]:
        of_hidden, of_weight = ctx.gradients
        return of_hidden * (upstream / ctx.rows), of_weight * (upstream / ctx.rows), None, None
