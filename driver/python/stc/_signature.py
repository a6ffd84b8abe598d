"""What a manifest says of how to call one kernel."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from stc._errors import Error

Shape = tuple[int, ...]
Sizes = dict[str, int]

FORMATS = (1, 2)


class Expression:
    """Over run-time sizes. They may be symbolic, as they are when PyTorch traces a call."""

    def __init__(self, text: str) -> None:
        # Only these tokens reach Python, and a size may be named like one of its keywords.
        token = r"[A-Za-z_]\w*|\d+|//|[=!<>]=|[-+*%(),]"
        if re.sub(token, "", text, flags=re.A).strip():
            raise Error(f"bad manifest: '{text}' is not an expression")
        words = [
            f"sizes['{word}']" if word.isidentifier() and word not in ("min", "max") else word
            for word in re.findall(token, text, re.A)
        ]
        self.text = text
        self._code = compile(" ".join(words), "<manifest>", "eval")
        # The size that a dimension of this form settles, its factor, and what is added.
        form = re.fullmatch(r"([A-Za-z_]\w*)(?: \* (\d+))?(?: ([-+]) (\d+))?", text)
        self.linear = form and (
            form[1],
            int(form[2] or 1),
            int(form[3] + form[4] if form[3] else 0),
        )

    def __call__(self, sizes: Mapping[str, int]) -> int:
        value: int = eval(self._code, {"sizes": sizes})
        return value


@dataclass(frozen=True)
class Element:
    name: str

    @property
    def bits(self) -> int:
        width = re.search(r"\d+", self.name)
        return int(width[0]) if width else 8

    @property
    def is_float(self) -> bool:
        return self.name.startswith(("f", "bf"))

    @property
    def dtype(self) -> str:
        """Its name in NumPy, ml_dtypes and PyTorch."""
        kinds = {"f": "float", "bf": "bfloat", "i": "int", "u": "uint"}
        parts = re.fullmatch(r"(bf|f|i|u)(\d+)(.*)", self.name)
        return f"{kinds[parts[1]]}{parts[2]}_{parts[3]}".rstrip("_") if parts else self.name

    def is_packed_in(self, dtype: str) -> bool:
        """Whether a tensor of that type holds this one's raw bytes."""
        if dtype == "uint8":
            return self.bits < 8 or (self.bits == 8 and self.is_float)
        return dtype == f"{self.dtype}_x2"

    def packed_shape(self, shape: Shape) -> Shape:
        """In bytes. It keeps the leading axes, unless a row ends inside a byte."""
        if shape and shape[-1] * self.bits % 8 == 0:
            return (*shape[:-1], shape[-1] * self.bits // 8)
        return ((math.prod(shape) * self.bits + 7) // 8,)


class Buffer:
    def __init__(self, entry: Mapping[str, Any]) -> None:
        self.name: str = entry["name"]
        self.role: str = entry["role"]
        self.element = Element(entry["type"])
        self.dimensions = [Expression(text) for text in entry["shape"]]
        self.strides: list[str] = entry.get("strides", [])
        self.align: int = entry["align"]

    def shape(self, sizes: Sizes) -> Shape:
        return tuple(dimension(sizes) for dimension in self.dimensions)

    def storage(self, sizes: Sizes) -> tuple[Shape, str]:
        """The shape and the type of a new tensor. Types under 8 bits are bytes."""
        if self.element.bits < 8:
            return self.element.packed_shape(self.shape(sizes)), "uint8"
        return self.shape(sizes), self.element.dtype

    def __str__(self) -> str:
        return f"{self.element.name}[{', '.join(d.text for d in self.dimensions)}]"


@dataclass(frozen=True)
class Scalar:
    name: str
    element: Element


class Signature:
    def __init__(self, manifest: bytes, name: str | None) -> None:
        try:
            whole = json.loads(manifest)
            if whole["format"] not in FORMATS:
                raise Error(
                    f"the manifest has format {whole['format']!r}, and this stc reads formats "
                    f"{FORMATS[0]} and {FORMATS[1]}; compile the kernel again with this stc"
                )
            self.target: str = whole.get("target") or ""
            self.index = choose([kernel["name"] for kernel in whole["kernels"]], name)
            self._read(whole["kernels"][self.index])
        except (ValueError, KeyError, TypeError, SyntaxError) as error:
            raise Error(f"bad manifest: {error!r}") from error

    def _read(self, kernel: Mapping[str, Any]) -> None:
        self.name: str = kernel["name"]
        self.sizes: list[str] = kernel["sizes"]
        self.requirements = [(Expression(r["expr"]), r["message"]) for r in kernel["requires"]]
        self.buffers = [Buffer(entry) for entry in kernel["buffers"]]
        self.scalars = [Scalar(s["name"], Element(s["type"])) for s in kernel["scalars"]]
        self.symbols: list[str] = [launch["symbol"] for launch in kernel["launches"]]
        self.outputs = [buffer for buffer in self.buffers if buffer.role == "output"]
        self.inouts = [buffer.name for buffer in self.buffers if buffer.role == "inout"]

        # By name in the source, how many buffers or scalars each is: two for a block-scaled tensor.
        self.parameters: dict[str, int] = {}
        self.results: dict[str, int] = {}
        # Those of the parameters, in order.
        self.inputs: list[Buffer | Scalar] = []
        parts: list[Buffer | Scalar] = [*self.buffers, *self.scalars]
        for name in kernel["parameters"]:
            own = [part for part in parts if part.name.partition(".")[0] == name]
            if own[0] in self.outputs:
                self.results[name] = len(own)
            else:
                self.parameters[name] = len(own)
                self.inputs += own


def choose(names: list[str], name: str | None) -> int:
    if name is None and len(names) == 1:
        return 0
    if name not in names:
        problem = "there are several kernels" if name is None else f"there is no kernel '{name}'"
        raise Error(f"{problem}; pass kernel= with one of: {', '.join(names)}")
    return names.index(name)
