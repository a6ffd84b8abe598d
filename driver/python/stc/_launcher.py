"""One kernel on one GPU. Arguments are checked here once; launcher.cpp then knows their kind."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tvm_ffi

from stc import _runtime
from stc._binding import Layout, check_requirements, number_for, sizes_of, strides_of
from stc._errors import Error
from stc._overlap import Region, refuse_overlaps
from stc._place import CUDA, ROCM, Place
from stc._program import Compiled
from stc._signature import Buffer, Scalar, Shape, Signature, Sizes

MOST_PLANS = 4096

# Gives a function that makes a new tensor of that shape and type each time.
Allocator = Callable[[Shape, str], Callable[[], Any]]


class Plan(NamedTuple):
    results: list[Callable[[], Any]]
    workspace_bytes: int
    workspace: Callable[[], Any]


def cannot_allocate(shape: Shape, dtype: str) -> Callable[[], Any]:
    def refuse() -> None:
        raise TypeError(
            f"only PyTorch can allocate {Layout(dtype, shape)}: pass out= and workspace="
        )

    return refuse


def view_of(name: str, tensor: Any) -> tuple[Layout, Region]:
    if not hasattr(tensor, "__dlpack__"):
        raise TypeError(
            f"'{name}': expected a tensor like the others, found {type(tensor).__name__}"
        )
    own = tvm_ffi.from_dlpack(tensor.detach() if hasattr(tensor, "detach") else tensor)
    dtype, width = str(own.dtype).replace("x2", "_x2"), max(own.dtype.itemsize, 1)
    in_bytes = tuple(stride * width for stride in own.strides)
    return Layout(dtype, own.shape, own.strides), Region(own.data_ptr(), own.shape, in_bytes, width)


class Launcher:
    def __init__(self, compiled: Compiled, name: str, place: Place, allocator: Allocator) -> None:
        self.signature = Signature(compiled.manifest, name)
        if place.kind == (CUDA if self.signature.target.startswith("gfx") else ROCM):
            raise ValueError(
                f"'{name}' is for {self.signature.target}, not for its tensors' kind of GPU"
            )
        self.place, self._allocator = place, allocator
        code = _runtime.load(compiled, place.number)
        self._admit_parameters, self._admit, self._plan_of, self._launch = (
            _runtime.library().launcher(code, self.signature.index, *place)
        )
        self._has_workspace = any(b.role == "workspace" for b in self.signature.buffers)
        self._plans: dict[int, Plan] = {}

    def attempt(
        self, values: Sequence[Any], out: Sequence[Any] | None, workspace: Any
    ) -> Sequence[Any] | None:
        """The results, or None with nothing launched if arguments like these are new."""
        try:
            if out is None or (workspace is None and self._has_workspace):
                if (plan := self._plans.get(self._plan_of(*values))) is None:
                    return None
                if out is None:
                    out = [allocate() for allocate in plan.results]
                # PyTorch's allocator knows the stream, so this may be let go once it is enqueued.
                if workspace is None and plan.workspace_bytes:
                    workspace = plan.workspace()
            if workspace is None:
                return out if self._launch(*values, *out) else None
            return out if self._launch(*values, *out, workspace) else None
        except Error:
            raise
        except (BufferError, RuntimeError, TypeError, ValueError, OverflowError):
            return None  # DLPack cannot take one of them, and the checks say why in our terms.

    def __call__(
        self, values: Sequence[Any], out: Sequence[Any] | None = None, workspace: Any = None
    ) -> Sequence[Any]:
        if (results := self.attempt(values, out, workspace)) is not None:
            return results
        values = self._with_plain_numbers(values)
        plan = self.plan(values)
        out = [allocate() for allocate in plan.results] if out is None else out
        if workspace is None and plan.workspace_bytes:
            workspace = plan.workspace()
        arguments = [*values, *out]
        sizes, regions = self._sizes(arguments)
        written = [*self.signature.inouts, *(buffer.name for buffer in self.signature.outputs)]
        if workspace is not None:
            regions["workspace="] = self._checked_workspace(workspace, plan.workspace_bytes)
            arguments.append(workspace)
            written.append("workspace=")
        refuse_overlaps(written, regions)
        self._admit(sizes, *arguments)
        # Another thread may have filled the table of plans in between.
        return out if self._launch(*arguments) else self(values, out, workspace)

    def plan(self, values: Sequence[Any]) -> Plan:
        values = self._with_plain_numbers(values)
        listed, _ = self._sizes(values)
        if plan := self._plans.get(self._plan_of(*values)):
            return plan
        number, count = self._admit_parameters(listed, *values)
        sizes = dict(zip(self.signature.sizes, listed, strict=True))
        results = [self._allocator(*buffer.storage(sizes)) for buffer in self.signature.outputs]
        if len(self._plans) == MOST_PLANS:
            self._plans.clear()
        plan = self._plans[number] = Plan(results, count, self._allocator((count,), "uint8"))
        return plan

    def _with_plain_numbers(self, values: Sequence[Any]) -> list[Any]:
        return [
            number_for(part, value) if isinstance(part, Scalar) else value
            for part, value in zip(self.signature.inputs, values, strict=True)
        ]

    def _view(self, name: str, tensor: Any) -> tuple[Layout, Region]:
        view = view_of(name, tensor)
        if tuple(tensor.__dlpack_device__()) != self.place:
            raise ValueError(f"'{name}' is not on the device of the kernel's first tensor")
        return view

    def _sizes(self, arguments: Sequence[Any]) -> tuple[list[int], dict[str, Region]]:
        """Of the parameters, which the results may follow."""
        signature, layouts, regions = self.signature, {}, {}
        for part, value in zip([*signature.inputs, *signature.outputs], arguments, strict=False):
            if isinstance(part, Buffer):
                layouts[part.name], regions[part.name] = self._view(part.name, value)
        sizes: Sizes = sizes_of(signature, layouts)
        for buffer in signature.buffers:
            layout = layouts.get(buffer.name)
            if layout and buffer.element.bits < 8 and layout.dtype == buffer.element.dtype:
                raise TypeError(
                    f"'{buffer.name}': on a GPU, {layout.dtype} must be packed in uint8"
                )
            if layout or buffer.strides:
                sizes |= strides_of(buffer, layout, sizes)
        check_requirements(signature, sizes)
        return [sizes[name] for name in signature.sizes], regions

    def _checked_workspace(self, workspace: Any, needed: int) -> Region:
        layout, region = self._view("workspace=", workspace)
        is_dense = len(layout.shape) == 1 and (layout.shape[0] < 2 or layout.strides == (1,))
        if layout.dtype != "uint8" or not is_dense or layout.shape[0] < needed:
            raise ValueError(
                f"'workspace=': expected {needed} or more adjacent uint8, found {layout}"
            )
        return region
