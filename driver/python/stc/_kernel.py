"""A kernel as a Python function. NumPy and PyTorch are imported only once they are needed."""

import functools
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from stc._cache import digest
from stc._errors import Error
from stc._place import CPU, CUDA, ROCM, Place
from stc._program import Compiled, Program
from stc._signature import Buffer, Signature

if TYPE_CHECKING:
    from stc._launcher import Launcher

Device = Literal["ref", "sim", "gpu"]


class Blocks(NamedTuple):
    """A block-scaled tensor. As an argument, any pair will do."""

    elements: Any
    scales: Any


def in_parts(names: Mapping[str, int], values: Sequence[Any]) -> tuple[Any, ...]:
    """A block-scaled tensor is two."""
    parts = []
    for (name, count), value in zip(names.items(), values, strict=True):
        if count == 1:
            parts.append(value)
        elif isinstance(value, (tuple, list)) and len(value) == count:
            parts += value
        else:
            raise TypeError(f"'{name}' is block-scaled: pass the pair (elements, scales)")
    return tuple(parts)


def copied(results: Sequence[Any], into: Sequence[Any] | None) -> Sequence[Any]:
    """Serves `out=` after the op, which allocates its results."""
    if not into:
        return results
    for result, own in zip(results, into, strict=True):
        if getattr(own, "dtype", None) != result.dtype or own.shape != result.shape:
            found = f"{own.dtype}{list(own.shape)}" if hasattr(own, "shape") else type(own).__name__
            raise ValueError(f"out=: expected {result.dtype}{list(result.shape)}, found {found}")
    for result, own in zip(results, into, strict=True):
        own[...] = result
    return into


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
        self._launchers: dict[tuple[Place, Any], Launcher] = {}
        self._latest: Launcher | None = None
        # What each call would otherwise work out. A parameter's own name comes before an option's.
        parameters, inputs = self._signature.parameters, self._signature.inputs
        is_flat = len(inputs) == len(parameters) and not parameters.keys() & {"out", "workspace"}
        self._flat_count = len(inputs) if is_flat else None
        self._has_one_result = len(self._signature.outputs) == 1
        self._inouts = [i for i, part in enumerate(inputs) if part.name in self._signature.inouts]
        self._op: Any = None
        # `_register` replaces both.
        self._is_watched: Callable[[Sequence[Any]], bool] = self._is_watched_at_first
        self._note_writes: Callable[[Sequence[Any]], None] = lambda tensors: None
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

    def __call__(
        self, /, *values: Any, out: Any = None, workspace: Any = None, **named: Any
    ) -> Any:
        """`out=` gives the tensors for the results, and `workspace=` bytes for the launches."""
        if named or len(values) != self._flat_count:
            options = {"out": out, "workspace": workspace}
            for name in self._signature.parameters.keys() & options.keys():
                if options[name] is not None:
                    named[name] = options.pop(name)
            values = self._flattened(values, named)
            out, workspace = options.get("out"), options.get("workspace")
        into = None if out is None else (out,) if self._has_one_result else self._parts_of(out)

        if self._is_watched(values + into if into else values):
            flat = self._run_op(values, into)
        else:
            found = self._latest.attempt(values, into, workspace) if self._latest else None
            flat = self._run(values, into, workspace) if found is None else found
            if self._inouts:
                self._note_writes([values[i] for i in self._inouts])
            if into:
                self._note_writes(into)
        if self._has_one_result:
            return flat[0]
        parts = iter(flat)
        results = [
            next(parts) if count == 1 else Blocks(next(parts), next(parts))
            for count in self._signature.results.values()
        ]
        return tuple(results) if len(results) > 1 else results[0] if results else None

    def workspace_bytes(self, /, *arguments: Any, **named: Any) -> int:
        """The least that `workspace=` takes in a call with these parameters."""
        values = self._flattened(arguments, named)
        launcher = self._launcher_for(values)
        return launcher.plan(values).workspace_bytes if launcher else 0

    def _flattened(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        parameters = self._signature.parameters
        rest = list(parameters)[len(arguments) :]
        if len(arguments) > len(parameters) or sorted(rest) != sorted(named):
            given = [f"{len(arguments)} by position", *named]
            raise TypeError(f"{self.name} takes ({', '.join(parameters)}), not {', '.join(given)}")
        return in_parts(parameters, [*arguments, *(named[name] for name in rest)])

    def _parts_of(self, out: Any) -> tuple[Any, ...]:
        results = self._signature.results
        each = [out] if len(results) == 1 else out
        if not isinstance(each, (tuple, list)) or len(each) != len(results):
            raise TypeError(f"out= takes the results of {self.name}: ({', '.join(results)})")
        return in_parts(results, each)

    def _is_watched_at_first(self, values: Sequence[Any]) -> bool:
        if (torch := sys.modules.get("torch")) is None:
            return False
        is_traced = torch.compiler.is_compiling()
        (torch.compiler.disable(self._register) if is_traced else self._register)()
        return self._is_watched(values)

    def _first_tensor(self, values: Sequence[Any], into: Sequence[Any] = ()) -> Any:
        """It decides where a call runs."""
        pairs = zip(self._signature.inputs, values, strict=True)
        tensors = (value for part, value in pairs if isinstance(part, Buffer))
        return next(tensors, into[0] if into else None)

    def _takes_pytorchs(self, values: Sequence[Any], into: Sequence[Any]) -> bool:
        if (first := self._first_tensor(values, into)) is None:
            return self._device == "gpu"
        return "torch" in sys.modules and isinstance(first, sys.modules["torch"].Tensor)

    def _run(
        self, values: Sequence[Any], into: Sequence[Any] | None, workspace: Any
    ) -> Sequence[Any]:
        if self._op is not None:
            from stc import _op

            if _op.is_transformed([*values, *(into or ())]):
                return self._run_op(values, into)
        if launcher := self._launcher_for(values, into or ()):
            # Numbers alone would not tell the hot path that the current device has changed.
            if self._first_tensor(values) is not None:
                self._latest = launcher
            return launcher(values, into, workspace)
        return self._run_on_host(values, into or ())

    def _run_on_host(self, values: Sequence[Any], into: Sequence[Any] = ()) -> Sequence[Any]:
        from stc import _host

        if self._program is None or self._device == "gpu":
            raise ValueError(f"'{self.name}' runs only on a GPU, and its tensors are on the CPU")
        run = functools.partial(_host.run, self._program, self._device or "ref", self._signature)
        if not self._takes_pytorchs(values, into):
            arrays = run(values, into, packed=False)
            return into or arrays
        from stc import _torch

        given, outs = ([_torch.as_array(value) for value in each] for each in (values, into))
        arrays = run(given, outs, packed=True)
        return into or [_torch.from_array(array) for array in arrays]

    def _run_op(self, values: Sequence[Any], into: Sequence[Any] | None) -> Sequence[Any]:
        from stc import _op

        if into:
            _op.check_out(self._signature, values, into)
        return copied(_op.call(self.op, self._signature, values), into)

    def _run_as_op(self, values: Sequence[Any]) -> Sequence[Any]:
        """torch.compile removes the clone with which a caller aligns a view, so this does that."""
        from stc import _torch

        launcher = self._launcher_for(values)
        return _torch.launch_aligned(launcher, values) if launcher else self._run_on_host(values)

    def _launcher_for(self, values: Sequence[Any], into: Sequence[Any] = ()) -> "Launcher | None":
        """None for tensors on the CPU."""
        first = self._first_tensor(values, into)
        if self._takes_pytorchs(values, into):
            from stc import _torch

            device = _torch.device_of(self._signature, values, self._device == "gpu", into)
            if device.type == "cpu":
                return None
            if device.type != "cuda" or self._device in ("ref", "sim"):
                raise ValueError(f"'{self.name}' cannot run on tensors that are on {device}")
            return self._launcher(_torch.place_of(device), device)
        kind, number = first.__dlpack_device__() if hasattr(first, "__dlpack__") else (CPU, 0)
        if kind == CPU:
            return None
        if kind not in (CUDA, ROCM) or self._device in ("ref", "sim"):
            raise ValueError(f"'{self.name}' cannot run on DLPack's kind of device {int(kind)}")
        return self._launcher(Place(int(kind), number))

    def _launcher(self, place: Place, device: Any = None) -> "Launcher":
        """`device` is PyTorch's, whose allocator then gives the results."""
        if (place, device) not in self._launchers:
            from stc import _launcher

            allocator: _launcher.Allocator = _launcher.cannot_allocate
            if device:
                from stc import _torch

                allocator = functools.partial(_torch.allocator, device)
            self._launchers[place, device] = _launcher.Launcher(
                self._code_for(place), self.name, place, allocator
            )
        return self._launchers[place, device]

    def _code_for(self, place: Place) -> Compiled:
        from stc import _runtime

        if self._compiled:
            return self._compiled
        assert self._program
        return self._program.compile(_runtime.target_of(place))

    def _register(self) -> None:
        from stc import _op, _torch

        def place(values: Sequence[Any]) -> tuple[Any, Signature]:
            device = _torch.device_of(self._signature, values, self._device == "gpu")
            if device.type != "cuda":
                return device, self._signature
            return device, Signature(self._code_for(_torch.place_of(device)).manifest, self.name)

        # The caches of torch.compile know an op by its name, so that must tell its signature.
        name = f"{self.name}_{self._fingerprint}"
        self._op = _op.register(name, self._signature, self._run_as_op, place)
        self._is_watched, self._note_writes = _op.is_watched, _op.note_writes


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
    if target and target.lower() == "native":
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
