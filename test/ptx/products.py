"""Small products with exact answers, and what stc plans for them."""

import re

import numpy as np
from support.arrays import NUMPY_TYPES, Array
from support.command import EXECUTED, emitted

# The targets whose matrix instructions read shared memory.
ASYNC = EXECUTED[1:]


def product(kind: str, columns: str = "96", k: str = "400") -> str:
    return f"""kernel k(a: {kind}[M, {k}], b: {kind}[{columns}, {k}]) -> (c: f32[M, {columns}]) {{
      return f32(a @ transpose(b))
    }}"""


def whole(kind: str, *shape: int) -> Array:
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(NUMPY_TYPES[kind])


def exact(a: Array, b: Array) -> Array:
    return (a.astype(np.float64) @ b.astype(np.float64).swapaxes(-1, -2)).astype(np.float32)


def plans(source: str, target: str, *flags: str) -> list[str]:
    return re.findall(r'product "(.*)"', emitted(source, target, *flags, kind="tile"))
