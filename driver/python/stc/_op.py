"""A kernel as a PyTorch custom op, which is how autograd, tracers and compilers see a call."""

import collections
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import is_grad_enabled, is_inference_mode_enabled
from torch.autograd.forward_ad import unpack_dual
from torch.autograd.graph import increment_version
from torch.compiler import is_compiling
from torch.func import debug_unwrap
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.jit import is_tracing
from torch.nn import Parameter
from torch.overrides import has_torch_function

from stc import _gradient
from stc._binding import Layout, python_number, sizes_of
from stc._launcher import view_of
from stc._overlap import refuse_overlaps
from stc._signature import Buffer, Scalar, Signature
from stc._torch import allocator, as_integers, dtype_name, tensors_of
from stc._traced_overlap import refuse_traced_overlaps

# `is_plain` adds to these.
PLAIN_TENSORS: set[type] = {torch.Tensor, Parameter}
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
PROBE = torch.empty(0, device="meta")

library = torch.library.Library("stc", "FRAGMENT")


def is_plain(kind: Any) -> bool:
    """A subclass of Parameter that overrides no op only carries more attributes."""
    hooks = "__torch_function__", "__torch_dispatch__"
    if issubclass(kind, Parameter) and all(
        getattr(kind, x) == getattr(Parameter, x) for x in hooks
    ):
        PLAIN_TENSORS.add(kind)
    return kind in PLAIN_TENSORS


def is_overridden(values: Sequence[Any]) -> bool:
    """`has_torch_function` also holds under any mode, such as that of `set_default_device`."""
    kinds = [type(value) for value in values if hasattr(value, "__torch_function__")]
    return get_proxy_mode() is not None or not all(map(is_plain, kinds))


def is_watched(values: Sequence[Any]) -> bool:
    """Whether PyTorch has to see a call. If not, it can skip the dispatcher's cost."""
    if is_compiling() or (has_torch_function(values) and is_overridden(values)) or is_tracing():
        return True
    for value in values:
        if type(value) not in PLAIN_TENSORS:
            if not isinstance(value, torch.Tensor):
                continue
            if not is_plain(type(value)):
                return True
        if value.requires_grad and is_grad_enabled():
            return True
    # Only in forward mode does that make a view.
    return not is_inference_mode_enabled() and unpack_dual(PROBE).primal is not PROBE


def note_writes(tensors: Sequence[Any]) -> None:
    """So that autograd notices if it has saved one of them."""
    for tensor in tensors:
        if type(tensor) in PLAIN_TENSORS:
            increment_version(tensor)


def is_transformed(values: Sequence[Any]) -> bool:
    """Whether these or new tensors have no memory, as under `vmap`. The hot path refuses those."""
    new = torch.zeros(0, device="meta")
    tensors = [value for value in (*values, new) if isinstance(value, torch.Tensor)]
    return type(new) is not torch.Tensor or any(debug_unwrap(x) is not x for x in tensors)


def check_out(signature: Signature, values: Sequence[Any], into: Sequence[Any]) -> None:
    """Before an eager call through the op, which may change `inout` tensors."""
    if is_compiling():
        return
    given = list(tensors_of(signature, values))
    sizes = sizes_of(signature, {buffer.name: layout_of(tensor) for buffer, tensor in given})
    for buffer, own in zip(signature.outputs, into, strict=True):
        found = layout_of(own) if isinstance(own, torch.Tensor) else type(own).__name__
        shape, dtype = buffer.storage(sizes)
        # `fp8` depends on the chip, so only the call can tell which of those a result is.
        is_fp8 = dtype.startswith("float8") and str(found).startswith("float8")
        if isinstance(found, str) or found.shape != shape or not (is_fp8 or found.dtype == dtype):
            raise ValueError(f"out=: expected {Layout(dtype, shape)}, found {found}")
        given.append((buffer, own))
    tensors = [tensor for _, tensor in given]
    if PLAIN_TENSORS.issuperset(map(type, tensors)) and not is_transformed(tensors):
        regions = {buffer.name: view_of(buffer.name, as_integers(t))[1] for buffer, t in given}
        refuse_overlaps([buffer.name for buffer in signature.outputs], regions)


def layout_of(tensor: torch.Tensor) -> Layout:
    return Layout(dtype_name(tensor.dtype), tuple(tensor.shape))


def call(op: Any, signature: Signature, values: Sequence[Any]) -> list[torch.Tensor]:
    operands = list(values)
    for number, part in enumerate(signature.inputs):
        value = values[number]
        if isinstance(part, Scalar) and not isinstance(value, SYMBOLIC):
            operands[number] = python_number(part, value)
    return listed(op(*operands))


def listed(returned: Any) -> list[torch.Tensor]:
    return [returned] if isinstance(returned, torch.Tensor) else list(returned or ())


def without_history(part: Buffer | Scalar, value: Any) -> Any:
    return value.detach() if isinstance(part, Buffer) and part.role != "inout" else value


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
        sizes = sizes_of(there, {b.name: layout_of(t) for b, t in tensors_of(there, values)})
        if there.inouts:
            refuse_traced_overlaps(there, values)
        return returned([allocator(device, *buffer.storage(sizes))() for buffer in there.outputs])

    registrations[name] += 1
    name = f"{name}_{registrations[name]}"
    schema, mutated = schema_of(signature)
    torch.library.custom_op(
        f"stc::{name}_launch",
        lambda *values: returned(run(values)),
        mutates_args=mutated,
        schema=schema,
    ).register_fake(fake)
    launch = getattr(torch.ops.stc, f"{name}_launch").default

    def with_history(*values: Any) -> Any:
        dependence = _gradient.dependence_on(values)
        if dependence is None:
            return launch(*values)
        inouts = [t for buffer, t in tensors_of(signature, values) if buffer.role == "inout"]
        # torch.compile gives an argument no history if it changed only under `no_grad`.
        with torch.set_grad_enabled(not any(tensor.requires_grad for tensor in inouts)):
            results = launch(*map(without_history, signature.inputs, values))
        _gradient.record(listed(results) + inouts, dependence)
        return results

    # `register_autograd` refuses an op that mutates, so another op tells autograd about it.
    library.define(name + schema)
    library.impl(name, with_history, "CompositeImplicitAutograd")
    return getattr(torch.ops.stc, name).default
