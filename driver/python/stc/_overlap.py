"""Refuses a call in which a byte that the kernel writes is also another element's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stc._signature import Shape

# The exact answer can take exponential time. Past this many steps, NumPy answers yes.
MAX_WORK = 1_000_000


@dataclass(frozen=True)
class Region:
    """Where a tensor lies. NumPy takes it for an array, but never reads it: it may be a GPU's."""

    address: int
    shape: Shape
    strides: Shape  # In bytes
    element_bytes: int

    @property
    def __array_interface__(self) -> dict[str, Any]:
        layout = {"shape": self.shape, "strides": self.strides, "typestr": f"V{self.element_bytes}"}
        return {"version": 3, "data": (self.address, True), **layout}

    def overlaps(self, other: "Region") -> bool:
        if 0 in self.shape + other.shape:
            return False
        return np.may_share_memory(self, other, MAX_WORK)  # type: ignore[arg-type]

    def overlaps_itself(self) -> bool:
        """Only distances matter, so on each axis it is enough to compare the first slice."""
        if 0 in self.shape:
            return False
        for axis, extent in enumerate(self.shape):
            inner, strides = self.shape[axis + 1 :], self.strides[axis:]
            first = replace(self, shape=(1, *inner), strides=strides)
            rest = replace(first, address=self.address + strides[0], shape=(extent - 1, *inner))
            if first.overlaps(rest):
                return True
        return False


def refuse_overlaps(writes: Iterable[str], regions: Mapping[str, Region]) -> None:
    for written in writes:
        if regions[written].overlaps_itself():
            raise ValueError(f"'{written}' is written, and its elements overlap each other")
        for name, region in regions.items():
            if name != written and regions[written].overlaps(region):
                raise ValueError(f"'{written}' is written, and overlaps '{name}'")
