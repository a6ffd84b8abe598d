"""PyTorch tensors: on a GPU where they lie, and on the CPU as arrays."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from stc import _host, _runtime
from stc._binding import Layout, check_requirements, number_for, sizes_of, strides_of
from stc._overlap import Region, refuse_overlaps
from stc._program import Compiled
from stc._signature import Buffer, Scalar, Shape, Signature, Sizes

SAME_WIDTH = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}

# A tensor's name, type, shape and strides
Description = tuple[str, torch.dtype, Shape, Shape]


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def storage_of(buffer: Buffer, sizes: Sizes) -> tuple[Shape, torch.dtype]:
    """Of a new tensor. Types under 8 bits, and any that this PyTorch lacks, are bytes."""
    element, shape = buffer.element, buffer.shape(sizes)
    if element.bits < 8:
        return element.packed_shape(shape), torch.uint8
    return shape, getattr(torch, element.dtype, torch.uint8)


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
    return torch.tensor(same_width).view(getattr(torch, array.dtype.name, torch.uint8))


def tensors_of(signature: Signature, values: Sequence[Any]) -> Iterator[tuple[Buffer, Any]]:
    for part, value in zip(signature.inputs, values, strict=True):
        if isinstance(part, Buffer):
            if not isinstance(value, torch.Tensor):
                found = type(value).__name__
                raise TypeError(f"'{part.name}': expected a tensor like the others, found {found}")
            yield part, value


def device_of(signature: Signature, values: Sequence[Any], on_gpu: bool) -> torch.device:
    """`on_gpu` decides for a kernel that takes no tensor."""
    tensors = list(tensors_of(signature, values))
    if not tensors:
        return torch.device("cuda", torch.cuda.current_device()) if on_gpu else torch.device("cpu")
    first, device = tensors[0][0], tensors[0][1].device
    for buffer, tensor in tensors:
        if tensor.device != device:
            raise ValueError(f"'{buffer.name}' is on {tensor.device}, '{first.name}' on {device}")
    return device


def mark_written(signature: Signature, values: Sequence[Any]) -> None:
    """So that autograd notices if it has saved one of them."""
    for buffer, tensor in tensors_of(signature, values):
        if buffer.role == "inout":
            torch.autograd.graph.increment_version(tensor)


def as_integers(tensor: torch.Tensor) -> torch.Tensor:
    """PyTorch cannot copy every type that it has."""
    return tensor.detach().view(SAME_WIDTH[tensor.element_size()])


def aligned_copy(tensor: torch.Tensor) -> torch.Tensor:
    """With the same strides, which the kernel is known to accept."""
    span = 1 + sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
    memory = as_integers(tensor).as_strided((span,), (1,)).clone()
    return memory.as_strided(tensor.shape, tensor.stride())


@functools.cache
def target_of(device: torch.device) -> str:
    with torch.cuda.device(device):
        return _runtime.current_target(torch.version.hip is not None)


def native_target() -> str:
    if not torch.cuda.is_available():
        raise ValueError("the target 'native' needs a GPU, and PyTorch finds none")
    return target_of(torch.device("cuda", torch.cuda.current_device()))


class Plan(NamedTuple):
    sizes: list[int]
    allocations: dict[str, tuple[Shape, torch.dtype]]


class Launcher:
    """One kernel on one GPU."""

    def __init__(self, compiled: Compiled, name: str, device: torch.device) -> None:
        self.signature = Signature(compiled.manifest, name)
        self.device = device
        with torch.cuda.device(device):
            self.code = _runtime.load(compiled, device.index)
        self.plan = functools.lru_cache(maxsize=1024)(self._plan)
        # PyTorch's allocator hands out the same addresses again and again.
        self.check_overlaps = functools.lru_cache(maxsize=1024)(self._check_overlaps)

    def _plan(self, given: Sequence[Description]) -> Plan:
        signature = self.signature
        layouts = {
            n: Layout(dtype_name(t), tuple(shape), strides) for n, t, shape, strides in given
        }
        sizes = sizes_of(signature, layouts)
        for buffer in signature.buffers:
            layout = layouts.get(buffer.name)
            if layout and buffer.element.bits < 8 and layout.dtype == buffer.element.dtype:
                raise TypeError(
                    f"'{buffer.name}': on a GPU, {layout.dtype} must be packed in uint8"
                )
            if layout or buffer.strides:
                sizes |= strides_of(buffer, layout, sizes)
        check_requirements(signature, sizes)
        new = {b.name: storage_of(b, sizes) for b in signature.buffers if b.name not in layouts}
        return Plan([sizes[name] for name in signature.sizes], new)

    def _check_overlaps(self, given: Sequence[Description], addresses: Sequence[int]) -> None:
        regions = {}
        for (name, dtype, shape, strides), address in zip(given, addresses, strict=True):
            in_bytes = tuple(stride * dtype.itemsize for stride in strides)
            regions[name] = Region(address, tuple(shape), in_bytes, dtype.itemsize)
        refuse_overlaps(self.signature, regions)

    def __call__(self, values: Sequence[Any], realign: bool = False) -> list[torch.Tensor]:
        """With `realign`, a tensor that is not aligned goes through a copy, and is not refused."""
        signature = self.signature
        tensors = {buffer.name: tensor for buffer, tensor in tensors_of(signature, values)}
        given = tuple((name, t.dtype, t.shape, t.stride()) for name, t in tensors.items())
        plan = self.plan(given)
        if signature.inouts:
            self.check_overlaps(given, tuple(tensor.data_ptr() for tensor in tensors.values()))
        words = plan.sizes + [
            _runtime.code_of(part.element, number_for(part, value))
            for part, value in zip(signature.inputs, values, strict=True)
            if isinstance(part, Scalar)
        ]
        misaligned = {}
        if realign:
            for buffer, tensor in tensors_of(signature, values):
                if tensor.numel() and tensor.data_ptr() % buffer.align:
                    misaligned[buffer.name], tensors[buffer.name] = tensor, aligned_copy(tensor)
        # PyTorch's allocator knows the stream, so a workspace may be let go once it is enqueued.
        for name, (shape, dtype) in plan.allocations.items():
            tensors[name] = torch.empty(shape, dtype=dtype, device=self.device)
        words += [tensors[buffer.name].data_ptr() for buffer in signature.buffers]
        with torch.cuda.device(self.device):
            stream = torch.cuda.current_stream().cuda_stream
            _runtime.launch(self.code, signature.index, words, stream)
        for name, tensor in misaligned.items():
            if name in signature.inouts:
                as_integers(tensor).copy_(tensors[name])
        return [tensors[buffer.name] for buffer in signature.outputs]
