"""A device, as DLPack names it."""

from typing import NamedTuple

CPU, CUDA, ROCM = 1, 2, 10


class Place(NamedTuple):
    kind: int
    number: int
