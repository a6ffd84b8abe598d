"""Matches tensors against a signature, whatever library they come from, and reads off the sizes."""

import math
import numbers
import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from stc._signature import Buffer, Scalar, Shape, Signature, Sizes

BLOCK_SIZES = (16, 32)


class Layout(NamedTuple):
    dtype: str
    shape: Shape
    strides: Shape = ()  # In elements of `dtype`

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def has_rank(buffer: Buffer, layout: Layout) -> bool:
    """Raw bytes may also be flat, and a checkpoint may split a narrow type's rows into blocks."""
    rank, bits = len(buffer.dimensions), buffer.element.bits
    if not buffer.element.is_packed_in(layout.dtype):
        return len(layout.shape) == rank
    if len(layout.shape) in (1, rank):
        return True
    return bits < 8 and len(layout.shape) == rank + 1 and layout.shape[-1] * 8 / bits in BLOCK_SIZES


def settle_sizes(buffer: Buffer, layout: Layout, sizes: Sizes) -> None:
    shape, rank, bits = layout.shape, len(buffer.dimensions), buffer.element.bits
    if buffer.element.is_packed_in(layout.dtype) and rank:
        if len(shape) == 1 < rank:
            return settle_from_count(buffer, shape[0] * 8 // bits, sizes)
        shape = (*shape[: rank - 1], math.prod(shape[rank - 1 :]) * 8 // bits)
    for dimension, extent in zip(buffer.dimensions, shape, strict=False):
        if dimension.linear:
            name, factor, offset = dimension.linear
            sizes.setdefault(name, (extent - offset) // factor)


def settle_from_count(buffer: Buffer, count: int, sizes: Sizes) -> None:
    unknown = [d.linear[0] for d in buffer.dimensions if d.linear]
    unknown = [name for name in unknown if name not in sizes]
    if len(unknown) == 1:
        try:
            none, one = (math.prod(buffer.shape({**sizes, unknown[0]: n})) for n in (0, 1))
            sizes[unknown[0]] = (count - none) // (one - none)
        except (KeyError, ZeroDivisionError):
            return


def has_shape(buffer: Buffer, layout: Layout, sizes: Sizes) -> bool:
    shape = buffer.shape(sizes)
    if not buffer.element.is_packed_in(layout.dtype):
        return layout.shape == shape
    packed = buffer.element.packed_shape(shape)
    leading = layout.shape[: len(shape) - 1]
    same_bytes = math.prod(layout.shape) == math.prod(packed)
    return same_bytes and (len(layout.shape) == 1 or leading == packed[:-1])


def sizes_of(signature: Signature, layouts: Mapping[str, Layout]) -> Sizes:
    """Checks the types and the shapes. The result has no strides."""
    given = [(b, layouts[b.name]) for b in signature.buffers if b.name in layouts]
    for buffer, layout in given:
        element = buffer.element
        if layout.dtype != element.dtype and not element.is_packed_in(layout.dtype):
            bytes_too = ", or its bytes as uint8" if element.is_packed_in("uint8") else ""
            raise TypeError(f"'{buffer.name}': expected {element.dtype}{bytes_too}, found {layout}")

    sizes: Sizes = {}
    # Exact shapes go first, since padding blurs those of raw bytes.
    for raw in (False, True):
        for buffer, layout in given:
            if buffer.element.is_packed_in(layout.dtype) == raw and has_rank(buffer, layout):
                settle_sizes(buffer, layout, sizes)
    for buffer, layout in given:
        try:
            matches = has_rank(buffer, layout) and has_shape(buffer, layout, sizes)
        except KeyError:
            matches = False
        if not matches:
            raise ValueError(f"'{buffer.name}': expected {buffer}{where(sizes)}, found {layout}")
    return sizes


def where(sizes: Sizes) -> str:
    listed = ", ".join(f"{name} = {value}" for name, value in sizes.items())
    return listed and f" where {listed}"


def dense_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def strides_of(buffer: Buffer, layout: Layout | None, sizes: Sizes) -> Sizes:
    """Checks that a kernel can use the memory as it lies. A new result has no layout yet."""
    strides = list(dense_strides(buffer.shape(sizes)))
    if layout and math.prod(layout.shape):
        packed = buffer.element.is_packed_in(layout.dtype)
        free = len(buffer.strides) if len(layout.shape) > len(buffer.strides) else 0
        for axis, dense in enumerate(dense_strides(layout.shape)):
            stride = layout.strides[axis]
            if layout.shape[axis] == 1 or stride == dense:
                continue
            in_elements, rest = divmod(stride * 8, buffer.element.bits if packed else 8)
            if axis >= free or rest:
                hint = "" if buffer.strides else ", or declare the parameter 'strided'"
                raise ValueError(
                    f"'{buffer.name}' has the strides {list(layout.strides)}, which the kernel "
                    f"cannot use; make it contiguous{hint}"
                )
            strides[axis] = in_elements
    return dict(zip(buffer.strides, strides, strict=False))


def check_requirements(signature: Signature, sizes: Sizes) -> None:
    for holds, message in signature.requirements:
        if not holds(sizes):
            raise ValueError(f"{message}: '{signature.name}' requires {holds.text}{where(sizes)}")


def python_number(scalar: Scalar, value: Any) -> Any:
    """A tensor is no number: reading one from a GPU would wait for it."""
    is_float = scalar.element.is_float
    if isinstance(value, (np.generic, np.ndarray)) and value.ndim == 0:
        # Inductor cannot pass a traced bool to an op, and the product makes it an integer.
        value = np.multiply(value, 1).item() if scalar.element.name == "bool" else value.item()
    if not isinstance(value, numbers.Real if is_float else numbers.Integral):
        wanted = "a number" if is_float else "an integer"
        raise TypeError(f"'{scalar.name}': expected {wanted}, found {type(value).__name__}")
    return value


def number_for(scalar: Scalar, value: Any) -> int | float:
    element, value = scalar.element, python_number(scalar, value)
    if element.is_float:
        try:
            return float(value)
        except OverflowError:
            raise ValueError(f"'{scalar.name}': the number does not fit {element.name}") from None
    number = operator.index(value)
    span = 2 if element.name == "bool" else 1 << element.bits
    lowest = -span // 2 if element.name.startswith("i") else 0
    if not lowest <= number < lowest + span:
        raise ValueError(f"'{scalar.name}': {number} does not fit {element.name}")
    return int(number)
