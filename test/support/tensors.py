"""Tensors as lists of codes: their short notation, and safetensors files."""

import json
import math
import re
import struct
from dataclasses import dataclass
from pathlib import Path

from support.formats import BITS, decode, encode, is_float

DTYPES = {
    "f8e4m3fn": "F8_E4M3",
    "f8e5m2": "F8_E5M2",
    "f8e4m3fnuz": "F8_E4M3FNUZ",
    "f8e5m2fnuz": "F8_E5M2FNUZ",
    "f8e8m0fnu": "F8_E8M0",
    "f6e2m3fn": "F6_E2M3",
    "f6e3m2fn": "F6_E3M2",
    "f4e2m1fn": "F4",
}


@dataclass
class Stored:
    """One entry of a safetensors file."""

    dtype: str
    shape: list[int]
    data: bytes

    @staticmethod
    def of(kind: str, shape: list[int], data: bytes) -> "Stored":
        if kind in ("i4", "u4") or math.prod(shape) * BITS.get(kind, 64) % 8:
            return Stored("U8", [len(data)], data)
        return Stored(DTYPES.get(kind, kind.upper()), shape, data)


@dataclass
class Tensor:
    kind: str
    shape: list[int]
    codes: list[int]

    @staticmethod
    def parse(text: str) -> "Tensor":
        """Read 'bf16[2,3] 0x3f80 1.5*4 nan': bit patterns or exact values, with repeat counts."""
        match = re.fullmatch(r"(\w+)\[(.*?)\](.*)", text, re.S)
        assert match, f"not a tensor: {text}"
        kind, shape, items = match.groups()
        tensor = Tensor(kind, [int(n) for n in shape.split(",") if n], [])
        for item in items.split():
            word, _, count = item.partition("*")
            tensor.codes += [code_of(kind, word)] * int(count or 1)
        assert len(tensor.codes) == math.prod(tensor.shape), f"wrong element count in {text}"
        return tensor

    def pack(self) -> bytes:
        width = BITS[self.kind]
        bits = "".join(f"{code:0{width}b}" for code in reversed(self.codes))
        return int(bits or "0", 2).to_bytes((len(bits) + 7) // 8, "little")

    def stored(self) -> Stored:
        return Stored.of(self.kind, self.shape, self.pack())

    def difference(self, data: bytes) -> str | None:
        """How the packed data differs from this tensor, if it does. All NaNs are equal."""
        if len(data) != len(self.pack()):
            return f"{len(data)} bytes, expected {len(self.pack())}"
        width = BITS[self.kind]
        for i, (got, want) in enumerate(zip(unpack(data, width), [*self.codes, 0], strict=False)):
            if got != want and not (self.is_nan(got) and self.is_nan(want)):
                return f"element {i} is {got:#x}, expected {want:#x}"
        return None

    def is_nan(self, code: int) -> bool:
        return is_float(self.kind) and math.isnan(decode(self.kind, code))


def code_of(kind: str, word: str) -> int:
    if word.startswith("0x") or not is_float(kind):
        return int(word, 0) % (1 << BITS[kind])
    return encode(kind, float(word))


def unpack(data: bytes, width: int) -> list[int]:
    bits = f"{int.from_bytes(data, 'little'):0{8 * len(data)}b}" if data else ""
    return [int(bits[end - width : end], 2) for end in range(len(bits), width - 1, -width)]


def save(path: Path, tensors: dict[str, Stored]) -> None:
    header, body = {}, b""
    for name, tensor in tensors.items():
        offsets = [len(body), len(body) + len(tensor.data)]
        header[name] = {"dtype": tensor.dtype, "shape": tensor.shape, "data_offsets": offsets}
        body += tensor.data
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + body)


def load(path: Path) -> dict[str, Stored]:
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    body = data[start:]
    return {
        name: Stored(entry["dtype"], entry["shape"], body[slice(*entry["data_offsets"])])
        for name, entry in json.loads(data[8:start]).items()
    }
