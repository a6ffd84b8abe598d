"""The check for overlaps while PyTorch traces a call. Later, the op may be given copies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stc._overlap import Region, refuse_overlaps
from stc._signature import Signature
from stc._torch import tensors_of

Axes = Sequence[tuple[int, int]]  # Each one's stride and extent

# NumPy takes no null address.
BASE = 1 << 12


@dataclass(frozen=True)
class TracedRegion(Region):
    """Its numbers may be symbolic, and its address is an offset in its storage.

    Each comparison of them becomes a guard of the compiled graph. The exact answer fixes them all,
    so it comes after the proofs that hold for any number of rows.
    """

    storage: object

    def axes(self) -> Axes:
        pairs = zip(self.strides, self.shape, strict=True)
        return [(stride, n) for stride, n in pairs if not (isinstance(n, int) and n == 1)]

    def span(self, axes: Axes) -> int:
        return sum(stride * (extent - 1) for stride, extent in axes) + self.element_bytes

    def fixed(self) -> Region:
        shape, strides = tuple(map(int, self.shape)), tuple(map(int, self.strides))
        return Region(BASE + int(self.address), shape, strides, self.element_bytes)

    def is_beside(self, other: "TracedRegion", period: int) -> bool:
        """Whether the two keep to different parts of every `period` bytes, as columns do."""
        own, others = (r.span([a for a in r.axes() if a[0] % period]) for r in (self, other))
        distance = (other.address - self.address) % period
        return own <= distance and distance + others <= period

    def overlaps(self, other: Region) -> bool:
        assert isinstance(other, TracedRegion)
        is_apart = (
            self.storage is not other.storage
            or any(stride > 0 and self.is_beside(other, stride) for stride, _ in self.axes())
            or self.address + self.span(self.axes()) <= other.address
            or other.address + other.span(other.axes()) <= self.address
        )
        return not is_apart and self.fixed().overlaps(other.fixed())

    def overlaps_itself(self) -> bool:
        axes = sorted(self.axes(), key=lambda axis: axis[0])
        is_nested = all(stride >= self.span(axes[:i]) for i, (stride, _) in enumerate(axes))
        return not is_nested and self.fixed().overlaps_itself()


def refuse_traced_overlaps(signature: Signature, values: Sequence[Any]) -> None:
    regions = {}
    for buffer, tensor in tensors_of(signature, values):
        width = tensor.element_size()
        regions[buffer.name] = TracedRegion(
            tensor.storage_offset() * width,
            tuple(tensor.shape),
            tuple(stride * width for stride in tensor.stride()),
            width,
            tensor.untyped_storage(),
        )
    refuse_overlaps(signature.inouts, regions)
