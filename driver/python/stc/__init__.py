"""Compiles stc kernels, and calls them on PyTorch tensors and NumPy arrays.

k = stc.compile("kernel twice(x: bf16[M]) -> (y: bf16[M]) { return x + x }")
y = k(x)
"""

import typing

from stc import _program
from stc._errors import CompileError, Error, InternalError
from stc._kernel import Blocks, Kernel, compile, load

__all__ = ["Blocks", "CompileError", "Error", "InternalError", "Kernel", "compile", "load"]

__version__: str

# A type checker that saw this function would accept any misspelt name.
if not typing.TYPE_CHECKING:

    def __getattr__(name: str) -> str:
        """The version is the program's. Asking for it starts a process, so an import does not."""
        if name == "__version__":
            return _program.version()
        raise AttributeError(f"module 'stc' has no attribute '{name}'")
