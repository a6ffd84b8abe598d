"""A kernel as a PyTorch custom op, which is how autograd, tracers and compilers see a call."""

import collections
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._C import (
    _are_functorch_transforms_active,
    _is_torch_function_mode_enabled,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad

from stc import _gradient
from stc._binding import Layout, python_number, sizes_of
from stc._signature import Scalar, Signature
from stc._torch import allocator, dtype_name, tensors_of
from stc._traced_overlap import refuse_traced_overlaps

PLAIN_TENSORS = frozenset((torch.Tensor, torch.nn.Parameter))
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

library = torch.library.Library("stc", "FRAGMENT")


def is_watched(values: Sequence[Any]) -> bool:
    """Whether PyTorch has to see an eager call. If not, it can skip the dispatcher's cost."""
    for value in values:
        if type(value) in PLAIN_TENSORS:
            if value.requires_grad and torch.is_grad_enabled():
                return True
        elif isinstance(value, torch.Tensor):
            return True
    return bool(
        _len_torch_dispatch_stack()
        or _is_torch_function_mode_enabled()
        or _are_functorch_transforms_active()
        or torch.jit.is_tracing()
        or forward_ad._current_level >= 0
    )


def call(op: Any, signature: Signature, values: Sequence[Any]) -> list[torch.Tensor]:
    operands = list(values)
    for number, part in enumerate(signature.inputs):
        value = values[number]
        if isinstance(part, Scalar) and not isinstance(value, SYMBOLIC):
            operands[number] = python_number(part, value)
    return listed(op(*operands))


def listed(returned: Any) -> list[torch.Tensor]:
    return [returned] if isinstance(returned, torch.Tensor) else list(returned or ())


def schema_of(signature: Signature) -> tuple[str, list[str]]:
    """With the arguments that it mutates. They are numbered, since a name may be a keyword."""
    parameters, mutated = [], []
    for number, part in enumerate(signature.inputs):
        name = f"arg{number}"
        if isinstance(part, Scalar):
            # Unlike `float`, this may be symbolic, as a NumPy number is under torch.compile.
            parameters.append(f"Scalar {name}")
        elif part.role == "inout":
            parameters.append(f"Tensor(a{number}!) {name}")
            mutated.append(name)
        else:
            parameters.append(f"Tensor {name}")
    results = ", ".join("Tensor" for _ in signature.outputs)
    return f"({', '.join(parameters)}) -> ({results})", mutated


registrations: collections.Counter[str] = collections.Counter()


def register(
    name: str,
    signature: Signature,
    run: Callable[[Sequence[Any]], Sequence[torch.Tensor]],
    place: Callable[[Sequence[Any]], tuple[torch.device, Signature]],
) -> Any:
    """`place` gives the device of a call, and the signature there: `fp8` depends on the chip."""

    def returned(results: Sequence[torch.Tensor]) -> Any:
        return tuple(results) if len(results) > 1 else results[0] if results else None

    def fake(*values: Any) -> Any:
        device, there = place(values)
        tensors = tensors_of(there, values)
        layouts = {b.name: Layout(dtype_name(t.dtype), tuple(t.shape)) for b, t in tensors}
        sizes = sizes_of(there, layouts)
        if there.inouts:
            refuse_traced_overlaps(there, values)
        return returned([allocator(device, *buffer.storage(sizes))() for buffer in there.outputs])

    def differentiable(keys: Any, *values: Any) -> Any:
        dependence = _gradient.dependence_on(values)
        with torch._C._AutoDispatchBelowAutograd():
            results = op.redispatch(keys & torch._C._after_autograd_keyset, *values)
        if dependence is not None:
            inouts = [t for buffer, t in tensors_of(signature, values) if buffer.role == "inout"]
            _gradient.record(listed(results) + inouts, dependence)
        return results

    registrations[name] += 1
    name = f"{name}_{registrations[name]}"
    schema, mutated = schema_of(signature)
    torch.library.custom_op(
        f"stc::{name}", lambda *values: returned(run(values)), mutates_args=mutated, schema=schema
    ).register_fake(fake)
    op = getattr(torch.ops.stc, name).default
    # `register_autograd` refuses an op that mutates. These keys win over the one that it fills.
    for key in ("AutogradCPU", "AutogradCUDA"):
        library.impl(name, differentiable, key, with_keyset=True)
    return op
