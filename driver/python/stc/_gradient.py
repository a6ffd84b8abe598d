"""Tells autograd what a kernel's results depend on, so that a backward pass through one fails."""

from collections.abc import Sequence
from typing import Any

import torch

from stc._errors import Error


def refuse(*_: object) -> torch.Tensor:
    raise Error("stc kernels have no gradient; detach their arguments or their results")


# torch.compile traces the backward pass before the forward one runs. An op fails only when it runs.
missing_gradient = torch.library.custom_op(
    "stc::missing_gradient",
    refuse,
    mutates_args=(),
    schema="(Tensor incoming, SymInt[] shape, ScalarType dtype) -> Tensor",
)
missing_gradient.register_fake(
    lambda incoming, shape, dtype: incoming.new_empty(shape, dtype=dtype)
)


class WrittenByKernel(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, written: torch.Tensor, *sources: torch.Tensor) -> torch.Tensor:
        context.mark_dirty(written)
        context.types = [(tensor.shape, tensor.dtype) for tensor in (written, *sources)]
        return written

    @staticmethod
    def backward(context: Any, incoming: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return tuple(
            missing_gradient(incoming, shape, dtype) if is_needed else None
            for (shape, dtype), is_needed in zip(
                context.types, context.needs_input_grad, strict=True
            )
        )


def dependence_on(values: Sequence[Any]) -> torch.Tensor | None:
    """Stands for the arguments that need a gradient, as they are before the kernel writes any."""
    tensors = [value for value in values if isinstance(value, torch.Tensor)]
    if any(torch.autograd.forward_ad.unpack_dual(t).tangent is not None for t in tensors):
        refuse()  # Forward mode wants the derivative now.
    sources = [tensor for tensor in tensors if tensor.requires_grad]
    if not sources or not torch.is_grad_enabled():
        return None
    return WrittenByKernel.apply(torch.empty((), device=sources[0].device), *sources)


def record(written: Sequence[torch.Tensor], dependence: torch.Tensor) -> None:
    for tensor in written:
        # The views from `chunk` cannot be marked, and PyTorch has no public name for their base.
        whole = tensor if tensor._base is None else tensor._base
        # A Parameter can have no history, so it changes as it does in an optimizer's step.
        if whole.is_floating_point() and not (whole.is_leaf and whole.requires_grad):
            WrittenByKernel.apply(whole, dependence)
