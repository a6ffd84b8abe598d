"""Loads and launches compiled code on addresses, through runtime.cpp."""

import ctypes
import functools
from collections.abc import Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from stc._errors import Error
from stc._program import Compiled
from stc._signature import Element

ABI = 1
LIBRARY = Path(__file__).parent / "lib" / "libstc_runtime.so"


def raise_failure(message: Any, *_: object) -> Any:
    if message is not None:
        raise Error(message.decode(errors="replace"))


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(LIBRARY))
    if (abi := loaded.stcAbi() if hasattr(loaded, "stcAbi") else 0) != ABI:
        raise Error(f"'{LIBRARY}' has ABI {abi}, and this package needs ABI {ABI}; reinstall stc")
    prototypes: dict[str, list[Any]] = {
        "stcCurrentTarget": [c_bool, POINTER(c_char_p)],
        "stcLoad": [c_char_p, c_char_p, c_size_t, POINTER(c_void_p)],
        "stcLaunch": [c_void_p, c_size_t, POINTER(c_uint64), c_void_p],
        "stcEncode": [c_char_p, c_double, POINTER(c_uint64)],
    }
    for name, parameters in prototypes.items():
        function = getattr(loaded, name)
        function.argtypes, function.restype, function.errcheck = parameters, c_char_p, raise_failure
    return loaded


def current_target(is_amd: bool) -> str:
    name = c_char_p()
    library().stcCurrentTarget(is_amd, byref(name))
    return (name.value or b"").decode()


@functools.cache
def load(compiled: Compiled, device: int) -> c_void_p:
    """On the current device, whose number only tells the loads apart."""
    code = c_void_p()
    library().stcLoad(compiled.manifest, compiled.code, len(compiled.code), byref(code))
    return code


def code_of(element: Element, number: int | float) -> int:
    if isinstance(number, int):
        return number % (1 << element.bits)
    code = c_uint64()
    library().stcEncode(element.name.encode(), number, byref(code))
    return code.value


def launch(code: c_void_p, kernel: int, words: Sequence[int], stream: int) -> None:
    """`words` has the sizes, the scalars' codes and the buffers' addresses."""
    library().stcLaunch(code, kernel, (c_uint64 * len(words))(*words), stream)
