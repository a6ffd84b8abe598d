"""How the package warns, and what it raises besides TypeError and ValueError for arguments."""

import re
import sys
import warnings


class Error(RuntimeError):
    """A kernel could not be compiled, loaded or run."""


class CompileError(Error):
    """The program is wrong. `diagnostic` is what the `stc` command would print."""

    def __init__(self, diagnostic: str) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
        place = re.search(r":(\d+):(\d+): error: ", diagnostic)
        self.line = int(place[1]) if place else None
        self.column = int(place[2]) if place else None


class InternalError(Error):
    """A bug in stc."""


def warn_caller(message: str) -> None:
    """At the user's line, which for a kernel's first call may lie beyond PyTorch's dispatcher."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in ("stc", "torch"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
