"""The Python package on PyTorch tensors. test/gpu/callers.py has the part that needs a GPU."""

import sys

import numpy as np
import pytest
import stc
import torch
import tvm_ffi
from support import stand_ins
from support.command import ROOT

SCALE = "kernel k(x: bf16[M, 64], a: f32) -> (y: bf16[M, 64]) { return bf16(f32(x) * a) }"
STEP = """
kernel step(inout total: f32[M, 32], q: mxfp4[M, 32], n: i32) -> (r: mxfp4[M, 32], top: f32[M]) {
  total = total + f32(q) * f32(n)
  return mxfp4(total), max(total, axis=1)
}"""


def test_cpu_tensors_run_on_the_reference():
    x = torch.randn(64, 5, dtype=torch.bfloat16, requires_grad=True).T
    y = stc.compile(SCALE)(x, 3)
    assert y.dtype == torch.bfloat16
    assert torch.equal(y, x * 3)
    total = stc.compile("kernel k(x: bf16[M, 64]) -> (y: f32) { return f32(sum(x * 0 + 1)) }")
    assert (total(x).shape, total(x).item(), total(x[:0]).item()) == ((), 320, 0)


def test_small_floats_are_torchs_own_and_packed_ones_are_bytes():
    x = torch.tensor([1, -6] * 16, dtype=torch.bfloat16).repeat(2, 1)
    elements, scales = stc.compile(ROOT / "examples/mxfp4_quantize.st", defines={"N": 32})(x)
    assert (elements.tolist(), scales.dtype) == ([[0xF2] * 16] * 2, torch.float8_e8m0fnu)
    dequantize = stc.compile(ROOT / "examples/mxfp4_dequantize.st", defines={"N": 32})
    assert torch.equal(dequantize((elements, scales)), x)
    assert torch.equal(
        dequantize((elements.view(torch.float4_e2m1fn_x2), scales.view(torch.uint8))), x
    )


def test_devices_must_agree():
    add = stc.compile("kernel k(x: f32[N], w: f32[N]) -> (y: f32[N]) { return x + w }")
    here, there = torch.ones(2), torch.ones(2, device="meta")
    with pytest.raises(ValueError, match="'w' is on meta, 'x' on cpu"):
        add(here, there)
    with pytest.raises(ValueError, match="cannot run on tensors that are on meta"):
        add(there, there)
    with pytest.raises(TypeError, match="'w': expected a tensor like the others, found ndarray"):
        add(here, here.numpy())


def step_arguments(rows):
    return (
        torch.ones(rows, 32),
        torch.full((rows, 16), 0x22).byte(),
        torch.full((rows, 1), 127).byte(),
    )


def test_the_op_passes_pytorchs_own_checks():
    checks = ("test_schema", "test_faketensor")
    torch.library.opcheck(
        stc.compile(SCALE).op, (torch.ones(3, 64).bfloat16(), 2.0), test_utils=checks
    )
    torch.library.opcheck(stc.compile(STEP).op, (*step_arguments(3), 2), test_utils=checks)


def test_torch_compile_makes_one_graph_for_any_number_of_rows():
    step, scale = stc.compile(STEP), stc.compile(SCALE)

    @torch.compile(backend="aot_eager", fullgraph=True, dynamic=True)
    def model(total, elements, scales):
        blocks, top = step(total, (elements, scales), n=2)
        return blocks.elements, scale(top[:, None].repeat(1, 64).bfloat16(), 0.5)

    for rows, stance in ((3, "default"), (5, "fail_on_recompile")):
        total, elements, scales = step_arguments(rows)
        with torch.compiler.set_stance(stance):
            codes, y = model(total, elements, scales)
        assert (total.tolist(), y.tolist()) == ([[3] * 32] * rows, [[1.5] * 64] * rows)
        assert codes.tolist() == [[0x77] * 16] * rows


def test_a_kernel_from_before_torch_was_imported_registers_late(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "torch")
        scale = stc.compile(SCALE)
    called = []

    def backend(graph, _):
        called.extend(node.target for node in graph.graph.nodes)
        return graph

    x = torch.ones(1, 64).bfloat16()
    assert torch.equal(torch.compile(lambda x: scale(x + 1, 3.0), backend=backend)(x), x * 6)
    assert scale.op in called


@pytest.fixture
def launcher(machine):
    """A kernel that launches on the stand-in for HIP, and takes the CPU's memory for that GPU's."""
    log = machine("gfx942")
    with tvm_ffi.use_raw_stream(tvm_ffi.device("cpu", 0), 7):
        yield lambda source: (stand_ins.on_cpu_memory(stc.compile(source, "gfx942")), log)


def test_a_launch_takes_the_tensors_own_memory_and_waits_for_nothing(launcher, monkeypatch):
    launch, log = launcher(SCALE.replace("x:", "strided x:"))
    monkeypatch.setenv("STAND_IN_ARGUMENTS", "8 4 8 8")
    x = torch.zeros(3, 128, dtype=torch.bfloat16)[:, 64:]
    y = launch(x, 1.5)
    assert (y.shape, y.dtype, y.is_contiguous()) == ((3, 64), torch.bfloat16, True)
    load, call = stand_ins.calls(log)
    assert load == "load"
    assert call.endswith(f"stream 7 {x.data_ptr():#x} 0x3fc00000 {y.data_ptr():#x} 0x3")
    with pytest.raises(stc.Error, match="'x' needs an address aligned to 16 bytes"):
        launch(torch.zeros(3, 128, dtype=torch.bfloat16)[:, 1:65], 1.5)
    with pytest.raises(TypeError, match="'a': expected a number, found Tensor"):
        launch(x, torch.tensor(1.5))


def test_a_launch_gets_its_workspace_from_pytorch(launcher):
    launch, log = launcher("kernel k(x: f32[M, 1024]) -> (y: f32[M, 1024]) { return x / max(x) }")
    launch(torch.zeros(100, 1024))
    kinds = [call.split()[0] for call in stand_ins.calls(log)]
    assert len(kinds) > 2
    assert kinds == ["load"] + ["launch"] * (len(kinds) - 1)


def test_memory_that_is_written_may_not_be_passed_twice(launcher):
    launch, _ = launcher("kernel k(inout x: f32[N], w: f32[N]) { x = x + w }")
    whole = torch.zeros(16)
    assert launch(whole[:8], whole[8:]) is None
    with pytest.raises(ValueError, match="'x' is written, and overlaps 'w'"):
        launch(whole[:8], whole[4:12])


@pytest.mark.parametrize("path", ["launch", "cpu", "numpy"])
def test_strided_overlaps_are_refused_alike_on_every_device(launcher, path):
    source = "kernel k(inout strided x: f32[M, 8], strided w: f32[M, 8]) { x = x + w }"
    k, (launch, _) = stc.compile(source), launcher(source)
    call = {
        "launch": launch,
        "cpu": k,
        "numpy": lambda x, w: k(x.numpy(), w.numpy()),
    }[path]
    fused, apart = torch.zeros(9, 24), torch.zeros(9, 8)
    call(fused[:, :8], fused[:, 8:16])
    call(fused[1::2, :8], fused[:-1:2, :8])
    call(fused[:, :8], apart[0].expand(9, 8))
    call(fused[:0, :8], fused[:0, :8])
    for x, w in ((fused[1:, :8], fused[:-1, :8]), (fused[:, 4:12], fused[:, :8]), (apart, apart)):
        with pytest.raises(ValueError, match="'x' is written, and overlaps 'w'"):
            call(x, w)
    for stride in (0, 4):
        with pytest.raises(ValueError, match="'x' is written, and its elements overlap each other"):
            call(fused.as_strided((9, 8), (stride, 1)), apart)


ADD_ROWS = "kernel k(inout strided x: f32[M, 8], strided w: f32[M, 8]) { x = x + w }"


def compiled(function):
    torch.compiler.reset()
    return torch.compile(function, backend="aot_eager", fullgraph=True, dynamic=True)


@pytest.mark.parametrize(
    ("views", "message"),
    [
        (lambda t: (t[1:, :8], t[:-1, :8]), "overlaps 'w'"),
        (lambda t: (t[:, 4:12], t[:, :8]), "overlaps 'w'"),
        (lambda t: (t[:, :8] * 2,) * 2, "overlaps 'w'"),
        (lambda t: (t.as_strided((9, 8), (4, 1)), t[:, :8] * 2), "its elements overlap each other"),
    ],
)
def test_torch_compile_refuses_the_same_overlaps(views, message):
    k, fused = stc.compile(ADD_ROWS), torch.ones(9, 24)
    with pytest.raises(RuntimeError, match=f"'x' is written, and {message}"):
        compiled(lambda t: k(*views(t)))(fused)
    with (
        pytest.raises(RuntimeError, match=f"'x' is written, and {message}"),
        torch.inference_mode(),
    ):
        compiled(lambda x, w: k(x, w))(*views(fused))
    assert fused.eq(1).all()


def test_torch_compile_takes_columns_for_any_number_of_rows():
    k = stc.compile(ADD_ROWS)
    step = compiled(lambda t: k(t.view(-1, 24)[:, :8], t.view(-1, 24)[:, 8:16]))
    for rows, stance in ((3, "default"), (5, "fail_on_recompile")):
        fused = torch.ones(rows * 24)
        with torch.compiler.set_stance(stance):
            step(fused)
        assert fused.tolist() == ([2] * 8 + [1] * 16) * rows


def test_torch_compile_sees_an_overlap_that_only_a_later_size_has():
    k = stc.compile("kernel k(inout x: f32[N], w: f32[N]) { x = x + w }")
    step = compiled(lambda t: k(t[:4], t[-4:]))
    step(torch.ones(9))
    with pytest.raises(RuntimeError, match="'x' is written, and overlaps 'w'"):
        step(torch.ones(6))


def test_the_op_aligns_its_tensors(launcher, monkeypatch):
    k, _ = launcher(ADD_ROWS)

    def add(x, w):
        assert x.data_ptr() % 16 == w.data_ptr() % 16 == 0
        return x.add_(w) is x

    monkeypatch.setattr(k._launcher_for([]), "_launch", add)
    fused = torch.arange(72.0).reshape(3, 24)
    expected = fused.clone()
    expected[:, 1:9] += expected[:, 11:19]
    k.op(fused[:, 1:9], fused[:, 11:19])
    assert torch.equal(fused, expected)
    with pytest.raises(ValueError, match="'x' is written, and overlaps 'w'"):
        k.op(fused[:, 1:9], fused[:, 3:11])


NORMALIZE = "kernel k(x: f32[M, 1024], n: i8) -> (y: f32[M, 1024]) { return x / max(x) * f32(n) }"


def allocates(profile):
    return any(event.cpu_memory_usage > 0 for event in profile.events())


def test_with_out_and_a_workspace_a_call_allocates_nothing_and_stays_in_cpp(launcher, monkeypatch):
    k, log = launcher(NORMALIZE)
    x, y, other = (torch.zeros(100, 1024) for _ in range(3))
    workspace = torch.empty(k.workspace_bytes(x, 1), dtype=torch.uint8)
    with monkeypatch.context() as patch, torch.profiler.profile(profile_memory=True) as profile:
        assert k(x, 1, out=y, workspace=workspace) is y
        first = stand_ins.calls(log)
        patch.setattr(k, "_run", None)
        version = other._version
        k(y, -128, out=other, workspace=workspace)
    assert ["load", *stand_ins.calls(log)] == first and other._version > version
    assert not allocates(profile)
    with torch.profiler.profile(profile_memory=True) as profile:
        k(x, 1, out=y)
    assert allocates(profile)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        (lambda x, w: {"n": 128}, ValueError, "128 does not fit i8"),
        (lambda x, w: {"n": 2**70}, ValueError, "does not fit i8"),
        (lambda x, w: {"n": 1.0}, TypeError, "expected an integer"),
        (lambda x, w: {"x": x.int()}, TypeError, "'x': expected float32"),
        (lambda x, w: {"x": None}, TypeError, "'x': expected a tensor"),
        (lambda x, w: {"out": x}, ValueError, "'y' is written, and overlaps 'x'"),
        (
            lambda x, w: {"out": x[1:].clone()},
            ValueError,
            r"'y': expected f32\[M, 1024\] where M = 100",
        ),
        (lambda x, w: {"out": torch.zeros(1024, 100).T}, ValueError, "'y' has the strides"),
        (lambda x, w: {"workspace": w[1:]}, ValueError, "or more adjacent uint8"),
        (
            lambda x, w: {"workspace": x.view(-1).view(torch.uint8)[: len(w)]},
            ValueError,
            "overlaps 'x'",
        ),
    ],
)
def test_a_call_that_was_right_before_is_still_checked(launcher, changes, error, message):
    k, log = launcher(NORMALIZE)
    x = torch.zeros(100, 1024)
    workspace = torch.empty(k.workspace_bytes(x, 1), dtype=torch.uint8)
    right = {"x": x, "n": 1, "out": torch.zeros(100, 1024), "workspace": workspace}
    k(**right)
    assert stand_ins.calls(log)
    with pytest.raises(error, match=message):
        k(**right | changes(x, workspace))
    assert not stand_ins.calls(log)


@pytest.mark.parametrize("prepare", [lambda f: f, compiled], ids=["eager", "compiled"])
def test_out_takes_each_result_on_the_cpu_too(prepare):
    step, (total, *q) = stc.compile(STEP), step_arguments(3)
    codes, scales = torch.zeros(3, 16).byte(), torch.ones(3, 1).to(torch.float8_e8m0fnu)
    top = torch.zeros(3)
    prepare(lambda *out: step(total, q, 2, out=(out[:2], out[2])))(codes, scales, top)
    assert (top.tolist(), codes.tolist()) == ([3] * 3, [[0x77] * 16] * 3)
    with pytest.raises(TypeError, match=r"out= takes the results of step: \(r, top\)"):
        step(total, q, 2, out=top)
    with pytest.raises(ValueError, match=r"out=: expected float32\[3\], found"):
        step(total, q, 2, out=((codes, scales), top[1:]))


def test_out_is_checked_on_the_cpu_as_on_a_gpu():
    k = stc.compile("kernel k(inout c: f32[N]) -> (a: f32[N], b: f32[N]) { c += 1; return c, -c }")
    c, a, b = torch.zeros(3, 2)
    for out in ((a, a), (c, b), (a, b[:1].expand(2))):
        with pytest.raises(ValueError, match="is written, and .*overlap"):
            k(c, out=out)
    with pytest.raises(ValueError, match="meta"):
        k(c, out=(a, b.to("meta")))
    assert not c.any()


def test_a_parameter_may_be_called_out():
    k = stc.compile(
        "kernel k(out: f32[N], workspace: f32) -> (y: f32[N]) { return out + workspace }"
    )
    assert k(out=torch.ones(1), workspace=2) == 3


class Foreign:
    """Another library's tensor."""

    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


@pytest.mark.parametrize("wrap", [Foreign, tvm_ffi.from_dlpack])
@pytest.mark.parametrize(("kind", "dtype"), [("f32", torch.float32), ("bf16", torch.bfloat16)])
def test_any_dlpack_tensor_serves_on_the_cpu(wrap, kind, dtype):
    k = stc.compile(f"kernel k(inout c: {kind}[N]) -> (y: {kind}[N]) {{ c += 1\n return c * 2 }}")
    c, y = torch.arange(6, dtype=dtype), torch.zeros(3, dtype=dtype)
    out = wrap(y)
    assert k(wrap(c[::2]), out=out) is out
    assert (c.tolist(), y.tolist()) == ([1, 1, 3, 3, 5, 5], [2, 6, 10])


def test_an_out_that_cannot_be_written_is_refused_before_anything_changes():
    k = stc.compile("kernel k(inout c: f32[N]) -> (y: f32[N]) { c += 1\n return c }")
    c, out = np.ones(4, "f4"), np.ones(4, "f4")
    out.flags.writeable = False
    for each in (out, Foreign(out)):
        with pytest.raises(ValueError, match="the array for 'y' is read-only"):
            k(c, out=each)
    with pytest.raises(ValueError, match="'y' is on meta, 'c' on cpu"):
        k(torch.from_numpy(c), out=torch.ones(4, device="meta"))
    assert c.tolist() == [1] * 4
