"""Loads compiled code, through runtime.cpp."""

import functools
from pathlib import Path
from typing import Any

import tvm_ffi

from stc._errors import Error
from stc._place import ROCM, Place
from stc._program import Compiled

ABI = 2
LIBRARY = Path(__file__).parent / "lib" / "libstc_runtime.so"

tvm_ffi.register_error("stc.Error", Error)


@functools.cache
def library() -> Any:
    loaded = tvm_ffi.load_module(LIBRARY)
    if (abi := loaded.abi() if hasattr(loaded, "abi") else 0) != ABI:
        raise Error(f"'{LIBRARY}' has ABI {abi}, and this package needs ABI {ABI}; reinstall stc")
    return loaded


@functools.cache
def target_of(place: Place) -> str:
    return str(library().target_of(place.kind == ROCM, place.number))


@functools.cache
def load(compiled: Compiled, device: int) -> Any:
    return library().load(compiled.manifest, compiled.code, device)
