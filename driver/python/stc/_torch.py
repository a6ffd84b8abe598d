"""PyTorch tensors: on a GPU where they lie, and on the CPU as arrays."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from stc import _host, _runtime
from stc._launcher import Launcher, view_of
from stc._overlap import refuse_overlaps
from stc._place import CUDA, ROCM, Place
from stc._signature import Buffer, Shape, Signature

SAME_WIDTH = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def allocator(device: torch.device, shape: Shape, dtype: str) -> Callable[[], torch.Tensor]:
    """A type that this PyTorch lacks is bytes."""
    return functools.partial(
        torch.empty, shape, dtype=getattr(torch, dtype, torch.uint8), device=device
    )


def as_array(value: Any) -> Any:
    """It shares the tensor's memory."""
    if not isinstance(value, torch.Tensor):
        return value
    if value.element_size() not in SAME_WIDTH:
        raise TypeError(f"stc has no type for {value.dtype}")
    array = as_integers(value).numpy()
    name = dtype_name(value.dtype)
    return array if name.endswith("_x2") else array.view(_host.dtype_named(name))


def from_array(array: _host.Array) -> torch.Tensor:
    same_width = array.view(dtype_name(SAME_WIDTH[array.itemsize]))
    return torch.tensor(same_width, device="cpu").view(
        getattr(torch, array.dtype.name, torch.uint8)
    )


def tensors_of(signature: Signature, values: Sequence[Any]) -> Iterator[tuple[Buffer, Any]]:
    for part, value in zip(signature.inputs, values, strict=True):
        if isinstance(part, Buffer):
            if not isinstance(value, torch.Tensor):
                found = type(value).__name__
                raise TypeError(f"'{part.name}': expected a tensor like the others, found {found}")
            yield part, value


def device_of(
    signature: Signature, values: Sequence[Any], on_gpu: bool, into: Sequence[Any] = ()
) -> torch.device:
    """`on_gpu` decides for a call that has no tensor."""
    tensors = list(tensors_of(signature, values))
    outs = zip(signature.outputs, into, strict=False)
    tensors += [(buffer, own) for buffer, own in outs if isinstance(own, torch.Tensor)]
    if not tensors:
        return torch.device("cuda", torch.cuda.current_device()) if on_gpu else torch.device("cpu")
    first, device = tensors[0][0], tensors[0][1].device
    for buffer, tensor in tensors:
        if tensor.device != device:
            raise ValueError(f"'{buffer.name}' is on {tensor.device}, '{first.name}' on {device}")
    return device


def as_integers(tensor: torch.Tensor) -> torch.Tensor:
    """PyTorch cannot copy every type that it has."""
    return tensor.detach().view(SAME_WIDTH[tensor.element_size()])


def aligned_copy(tensor: torch.Tensor) -> torch.Tensor:
    """With the same strides, which the kernel is known to accept."""
    span = 1 + sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
    memory = as_integers(tensor).as_strided((span,), (1,)).clone()
    return memory.as_strided(tensor.shape, tensor.stride()).view(tensor.dtype)


def place_of(device: torch.device) -> Place:
    return Place(ROCM if torch.version.hip else CUDA, device.index)


def native_target() -> str:
    if not torch.cuda.is_available():
        raise ValueError("the target 'native' needs a GPU, and PyTorch finds none")
    return _runtime.target_of(place_of(torch.device("cuda", torch.cuda.current_device())))


def launch_aligned(launcher: Launcher, values: Sequence[Any]) -> Sequence[torch.Tensor]:
    """A tensor that is not aligned goes through a copy, and is not refused."""
    signature = launcher.signature
    copies = {
        buffer.name: aligned_copy(tensor)
        for buffer, tensor in tensors_of(signature, values)
        if tensor.numel() and tensor.data_ptr() % buffer.align
    }
    if not copies:
        return launcher(values)
    tensors = {buffer.name: tensor for buffer, tensor in tensors_of(signature, values)}
    refuse_overlaps(signature.inouts, {name: view_of(name, t)[1] for name, t in tensors.items()})
    results = launcher(
        [copies.get(part.name, value) for part, value in zip(signature.inputs, values, strict=True)]
    )
    for name in copies.keys() & signature.inouts:
        as_integers(tensors[name]).copy_(as_integers(copies[name]))
    return results
