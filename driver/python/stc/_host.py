"""Runs a kernel on NumPy arrays, in the reference interpreter or the simulator."""

import json
import math
import tempfile
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from stc import _workers
from stc._binding import Layout, check_requirements, number_for, sizes_of
from stc._overlap import Region, refuse_overlaps
from stc._place import CUDA, ROCM
from stc._program import Program
from stc._signature import Buffer, Element, Scalar, Shape, Signature

Array = NDArray[Any]


def dtype_named(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, name, name))


def unpacked(data: Array, element: Element, shape: Shape) -> Array:
    """From a buffer's bytes to an array, in which even a narrow element has a byte."""
    data = data.reshape(-1)
    if element.bits < 8:
        bits = np.unpackbits(data, count=math.prod(shape) * element.bits, bitorder="little")
        data = np.packbits(bits.reshape(-1, element.bits), axis=1, bitorder="little")
    return data.view(dtype_named(element.dtype)).reshape(shape)


def as_numpy(name: str, value: Any) -> Array:
    """Another library's array in the CPU's memory is shared."""
    if isinstance(value, np.ndarray):
        return value
    if not hasattr(value, "__dlpack__"):
        raise TypeError(f"'{name}': expected an array or a tensor, found {type(value).__name__}")
    if value.__dlpack_device__()[0] in (CUDA, ROCM):
        raise ValueError(f"'{name}' is not on the device of the kernel's first tensor")
    try:
        return through_tvm_ffi(name, value)
    except BufferError:  # Only NumPy asks for the version of DLPack that has read-only tensors.
        return np.from_dlpack(value)


def through_tvm_ffi(name: str, value: Any) -> Array:
    """NumPy's own DLPack has no bf16 and no smaller float."""
    # Importing it also imports PyTorch, which NumPy's callers should not wait for.
    import tvm_ffi

    from stc._launcher import view_of

    owner = tvm_ffi.from_dlpack(value)
    layout, region = view_of(name, owner)
    interface = region.__array_interface__ | {"data": (region.address, False)}  # Not read-only
    memory = np.asarray(types.SimpleNamespace(__array_interface__=interface, owner=owner))
    return memory.view(np.uint8 if layout.dtype.endswith("_x2") else dtype_named(layout.dtype))


def read_safetensors(path: Path) -> dict[str, Array]:
    """Each tensor's bytes."""
    file = np.fromfile(path, np.uint8)
    start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    header = json.loads(file[8:start].tobytes())
    return {name: file[start:][slice(*entry["data_offsets"])] for name, entry in header.items()}


def run(
    program: Program,
    device: str,
    signature: Signature,
    values: Sequence[Any],
    into: Sequence[Any],
    packed: bool,
) -> list[Array]:
    """Updates the `inout` arrays. With `packed`, results under 8 bits stay bytes.

    If `into` has arrays, the results go there and none is returned.
    """
    given = [
        (part, as_numpy(part.name, value) if isinstance(part, Buffer) else value)
        for part, value in zip(signature.inputs, values, strict=True)
    ]
    arrays = {part.name: value for part, value in given if isinstance(part, Buffer)}
    outs = {b.name: as_numpy(b.name, own) for b, own in zip(signature.outputs, into, strict=False)}
    sizes = sizes_of(signature, {n: Layout(a.dtype.name, a.shape) for n, a in arrays.items()})
    arrays |= outs
    for buffer in signature.buffers:
        sizes |= dict.fromkeys(buffer.strides, 0)  # `stc run` chooses strides that will do.
    check_requirements(signature, sizes)
    for buffer in signature.outputs if outs else ():
        shape, own = buffer.shape(sizes), outs[buffer.name]
        expected = Layout(buffer.element.dtype, shape)
        if buffer.element.bits < 8 and (packed or own.dtype == np.uint8):
            expected = Layout("uint8", buffer.element.packed_shape(shape))
        if (found := Layout(own.dtype.name, own.shape)) != expected:
            raise ValueError(f"out=: expected {expected}, found {found}")
        if not own.flags.writeable:
            raise ValueError(f"out=: the array for '{buffer.name}' is read-only")
    for name in signature.inouts:
        if not arrays[name].flags.writeable:
            raise ValueError(f"'{name}' is inout, but the array is read-only")
    # The command works on copies, but a call that passes here should pass on a GPU.
    regions = {
        name: Region(array.ctypes.data, array.shape, array.strides, array.itemsize)
        for name, array in arrays.items()
    }
    refuse_overlaps([*signature.inouts, *outs], regions)

    with tempfile.TemporaryDirectory() as scratch:
        inputs = []
        for part, value in given:
            if isinstance(part, Scalar):
                inputs.append(f"{part.name}={number_for(part, value)!r}")
                continue
            if value.dtype.name != part.element.dtype:
                value = unpacked(np.ascontiguousarray(value), part.element, part.shape(sizes))
            np.save(f"{scratch}/{part.name}.npy", value)
            # The file does not record which float of 8 bits it holds.
            stated = f":{part.element.name}" if part.element.name.startswith("f8") else ""
            inputs.append(f"{part.name}{stated}={scratch}/{part.name}.npy")
        flags = f"--kernel={signature.name}", f"--device={device}"
        _workers.run(program, flags, inputs, f"{scratch}/out")
        written = read_safetensors(Path(scratch, "out"))

    def result(buffer: Buffer, as_bytes: bool) -> Array:
        data, shape = written[buffer.name], buffer.shape(sizes)
        if as_bytes:
            return data.reshape(buffer.element.packed_shape(shape))
        return unpacked(data, buffer.element, shape)

    for buffer in signature.buffers:
        if buffer.role == "inout" or buffer.name in outs:
            array = arrays[buffer.name]
            array[...] = result(buffer, array.dtype.name != buffer.element.dtype).reshape(
                array.shape
            )
    new = () if into else signature.outputs
    return [result(buffer, packed and buffer.element.bits < 8) for buffer in new]
