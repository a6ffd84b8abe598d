"""A kernel as a Python function. NumPy and PyTorch are imported only once they are needed."""

import functools
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from stc._cache import digest
from stc._errors import Error
from stc._program import Compiled, Program
from stc._signature import Buffer, Signature

Device = Literal["ref", "sim", "gpu"]


class Blocks(NamedTuple):
    """A block-scaled tensor. As an argument, any pair will do."""

    elements: Any
    scales: Any


class Kernel:
    """Call it with the kernel's parameters. It returns the results, and updates `inout` tensors."""

    def __init__(
        self,
        name: str | None,
        program: Program | None,
        compiled: Compiled | None,
        device: Device | None,
    ) -> None:
        """Made by `compile` and `load`. Without `compiled`, each GPU gets code for its own chip."""
        self._program, self._compiled, self._device = program, compiled, device
        manifest = compiled.manifest if compiled else program.interface() if program else b""
        self._signature = Signature(manifest, name)
        self._fingerprint = digest(manifest.hex())[:16]
        self._launchers: dict[Any, Any] = {}
        self._op: Any = None
        # torch.compile cannot trace the registration, so it has to come first.
        if "torch" in sys.modules:
            self._register()

    @property
    def name(self) -> str:
        return self._signature.name

    @property
    def op(self) -> Any:
        """The PyTorch custom op. To it, a block-scaled tensor is two arguments or two results."""
        if self._op is None:
            self._register()
        return self._op

    def __repr__(self) -> str:
        return f"<stc.Kernel {self.name}({', '.join(self._signature.parameters)})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.name, self._program, self._compiled, self._device)

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        values = self._flattened(arguments, named)
        if "torch" in sys.modules and sys.modules["torch"].compiler.is_compiling():
            if self._op is None:
                sys.modules["torch"].compiler.disable(self._register)()
            flat = self._run_op(values)
        elif self._takes_tensors(values):
            from stc import _op

            flat = self._run_op(values) if _op.is_watched(values) else self._run_tensors(values)
        else:
            flat = self._run_arrays(values, packed=False)
        results = [
            flat.pop(0) if parts == 1 else Blocks(flat.pop(0), flat.pop(0))
            for parts in self._signature.results.values()
        ]
        return tuple(results) if len(results) > 1 else results[0] if results else None

    def _flattened(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        parameters = self._signature.parameters
        rest = list(parameters)[len(arguments) :]
        if len(arguments) > len(parameters) or sorted(rest) != sorted(named):
            given = [f"{len(arguments)} by position", *named]
            raise TypeError(f"{self.name} takes ({', '.join(parameters)}), not {', '.join(given)}")
        ordered = [*arguments, *(named[name] for name in rest)]
        values = []
        for (name, parts), value in zip(parameters.items(), ordered, strict=True):
            if parts == 1:
                values.append(value)
            elif isinstance(value, (tuple, list)) and len(value) == parts:
                values += value
            else:
                raise TypeError(f"'{name}' is block-scaled: pass the pair (elements, scales)")
        return values

    def _takes_tensors(self, values: Sequence[Any]) -> bool:
        for part, value in zip(self._signature.inputs, values, strict=True):
            if isinstance(part, Buffer):
                return hasattr(value, "data_ptr")
        return self._device == "gpu"

    def _run_arrays(self, values: Sequence[Any], packed: bool) -> list[Any]:
        from stc import _host

        if self._program is None or self._device == "gpu":
            raise ValueError(f"'{self.name}' runs only on a GPU, and its tensors are on the CPU")
        return _host.run(self._program, self._device or "ref", self._signature, values, packed)

    def _run_op(self, values: Sequence[Any]) -> list[Any]:
        from stc import _op

        return _op.call(self.op, self._signature, values)

    def _run_tensors(self, values: Sequence[Any], realign: bool = False) -> list[Any]:
        from stc import _torch

        device = _torch.device_of(self._signature, values, self._device == "gpu")
        if device.type == "cpu":
            arrays = self._run_arrays([_torch.as_array(value) for value in values], packed=True)
            results = [_torch.from_array(array) for array in arrays]
        else:
            results = self._launcher(device)(values, realign)
        if self._signature.inouts:
            _torch.mark_written(self._signature, values)
        return results

    def _launcher(self, device: Any) -> Any:
        if device not in self._launchers:
            from stc import _torch

            self._launchers[device] = _torch.Launcher(self._code_for(device), self.name, device)
        return self._launchers[device]

    def _code_for(self, device: Any) -> Compiled:
        from stc import _torch

        if device.type != "cuda" or self._device in ("ref", "sim"):
            raise ValueError(f"'{self.name}' cannot run on tensors that are on {device}")
        if self._compiled:
            return self._compiled
        assert self._program
        return self._program.compile(_torch.target_of(device))

    def _register(self) -> None:
        from stc import _op, _torch

        def place(values: Sequence[Any]) -> tuple[Any, Signature]:
            device = _torch.device_of(self._signature, values, self._device == "gpu")
            if device.type != "cuda":
                return device, self._signature
            return device, Signature(self._code_for(device).manifest, self.name)

        # The caches of torch.compile know an op by its name, so that must tell its signature.
        name = f"{self.name}_{self._fingerprint}"
        # It also removes the clone with which a caller aligns a view, so the op has to do that.
        run = functools.partial(self._run_tensors, realign=True)
        self._op = _op.register(name, self._signature, run, place)


def is_path(source: str) -> bool:
    """Any program has a space and a brace, but a file's name may have them too."""
    has_no_space = source.split() == [source]
    is_named_like_one = source.endswith((".st", ".stir")) and "{" not in source
    return has_no_space or is_named_like_one or os.path.isfile(source)


def compile(
    source: str | os.PathLike[str],
    target: str | None = None,
    *,
    kernel: str | None = None,
    numerics: Literal["promote", "strict"] | None = None,
    defines: Mapping[str, int | float | str] | None = None,
    choose: Mapping[str, str] | None = None,
    device: Device | None = None,
) -> Kernel:
    """Compiles a program, given as its text or as a path. Raises CompileError.

    Without a `target`, each GPU gets code for its own chip at its first call. "native" is the chip
    of PyTorch's current GPU. Without a `device`, GPU tensors run where they are, and CPU tensors
    and arrays in the reference interpreter.
    `kernel` picks one of several, `defines` fixes sizes and overrides constants, and `choose`
    overrides the backend's choices.
    """
    if device not in (None, "ref", "sim", "gpu"):
        raise ValueError(f"device must be 'ref', 'sim' or 'gpu', not {device!r}")
    if device == "sim" and not target:
        raise ValueError("the simulator needs a target, such as 'gfx942' or 'sm_90'")
    if target == "native":
        from stc import _torch

        target = _torch.native_target()
    flags = [f"--numerics={numerics}"] if numerics else []
    for name, value in sorted((defines or {}).items()):
        flags += ["-D", f"{name}={str(value).lower() if isinstance(value, bool) else value}"]
    flags += [f"--choose={name}={value}" for name, value in sorted((choose or {}).items())]
    if target:
        flags.append(f"--target={target}")

    if isinstance(source, str) and not is_path(source):
        program = Program(source.encode(), "<source>", Path.cwd(), tuple(flags))
    else:
        path = Path(source)
        program = Program(path.read_bytes(), str(path), path.absolute().parent, tuple(flags))
    compiled = program.compile(target) if target and device != "ref" else None
    return Kernel(kernel, program, compiled, device)


def belong_together(signature: Signature, code: bytes) -> bool:
    """The driver would miss the functions too, but only at the first call, and cannot say why."""
    if not signature.symbols:  # As from --emit=interface
        return not re.search(rb"\b%s\$" % signature.name.encode(), code)
    # In PTX the parameters follow a function's name, and a code object has a descriptor for each.
    return all(
        f"{symbol}(".encode() in code or f"{symbol}.kd\0".encode() in code
        for symbol in signature.symbols
    )


def load(path: str | os.PathLike[str], *, kernel: str | None = None) -> Kernel:
    """Loads what the `stc` command wrote. `path` is the code, or the manifest beside it."""
    code = Path(os.fspath(path).removesuffix(".json"))
    compiled = Compiled(Path(f"{code}.json").read_bytes(), code.read_bytes())
    if not belong_together(Signature(compiled.manifest, kernel), compiled.code):
        raise Error(f"'{code}' and '{code}.json' come from different compilations; compile again")
    return Kernel(kernel, None, compiled, "gpu")
