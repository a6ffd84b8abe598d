"""The Python package's way to a GPU, on the stand-ins for the drivers."""

import ctypes
import json
import re
import types

import numpy as np
import pytest
import stc
import torch
import tvm_ffi
from stc import _runtime
from stc._binding import Layout, strides_of
from stc._launcher import Launcher, cannot_allocate
from stc._place import CPU, CUDA, ROCM, Place
from stc._program import Compiled
from stc._signature import Expression, Signature
from support import command, stand_ins, tensors

SOURCE = "kernel k(x: f32[M, 1024], a: bf16) -> (y: f32[M, 1024]) { return x * a }"


def at(address, *shape, dtype="f4"):
    """An array that only names memory. The stand-ins take it for their own."""
    interface = {"version": 3, "data": (address, False), "shape": shape, "typestr": f"<{dtype}"}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface))


class OnGpu:
    """Another library's tensor, which DLPack says is on that device."""

    def __init__(self, array, kind, number=0):
        self.array, self.place = array, (kind, number)

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, **_):
        capsule, pointer = self.array.__dlpack__(), ctypes.pythonapi["PyCapsule_GetPointer"]
        pointer.restype, pointer.argtypes = ctypes.c_void_p, (ctypes.py_object, ctypes.c_char_p)
        (ctypes.c_int32 * 2).from_address(pointer(capsule, b"dltensor") + 8)[:] = self.place
        return capsule


def launcher_of(compiled):
    return Launcher(compiled, "k", Place(CPU, 0), cannot_allocate)


@pytest.mark.parametrize(("chip", "kind"), [("gfx942", ROCM), ("sm_90", CUDA)])
def test_any_dlpack_tensor_launches_on_the_current_stream(machine, monkeypatch, chip, kind):
    log = machine(chip)
    monkeypatch.setenv("STAND_IN_ARGUMENTS", "8 2 8 8")
    assert _runtime.target_of(Place(kind, 0)) == chip.replace("90", "90a")
    k, x, y = stc.compile(SOURCE), *(OnGpu(at(n, 3, 1024), kind) for n in (0x10000, 0x20000))
    with tvm_ffi.use_raw_stream(tvm_ffi.Device(kind, 0), 7):
        for _ in range(2):
            assert k(x, 0.5, out=y) is y
    load, first, second = stand_ins.calls(log)
    assert (load, first) == ("load", second)
    assert first.endswith("stream 7 0x10000 0x3f00 0x20000 0x3")
    with pytest.raises(stc.Error, match="'y' needs an address aligned to 16 bytes, not 0x20004"):
        k(x, 0.5, out=OnGpu(at(0x20004, 3, 1024), kind))
    with pytest.raises(TypeError, match=r"only PyTorch can allocate float32\[3, 1024\]"):
        k(x, 0.5)
    with pytest.raises(ValueError, match="'y' is not on the device"):
        k(x, 0.5, out=OnGpu(y.array, kind, 1))


@pytest.mark.parametrize(("chip", "kind"), [("gfx942", ROCM), ("sm_90", CUDA)])
def test_a_tensors_device_is_current_only_during_the_call(machine, chip, kind):
    log = machine(chip)
    hip, cuda = ctypes.CDLL("libamdhip64.so.7"), ctypes.CDLL("libcuda.so.1")
    query = hip.hipGetDevice if kind == ROCM else cuda.cuCtxGetCurrent
    before, after = ctypes.c_int64(), ctypes.c_int64()
    query(ctypes.byref(before))
    k = stc.compile(SOURCE + "# two devices")
    for device in (1, 0, 1):
        k(
            OnGpu(at(0x10000, 1, 1024), kind, device),
            2,
            out=OnGpu(at(0x20000, 1, 1024), kind, device),
        )
    query(ctypes.byref(after))
    assert before.value == after.value
    assert [call.split()[0] for call in stand_ins.calls(log)][:2] == ["load", "launch"]


def test_a_kernel_of_numbers_runs_where_its_result_goes(machine):
    log = machine("sm_90")
    k = stc.compile("kernel k(a: f32) -> (y: f32[8]) { return f32(iota(8)) * a }")
    for device in (0, 1):
        k(2.0, out=OnGpu(at(0x10000, 8), CUDA, device))
    assert [call.split()[0] for call in stand_ins.calls(log)] == ["load", "launch"] * 2
    assert k(2.0).tolist() == k(2.0, out=torch.empty(8)).tolist() == list(range(0, 16, 2))


def test_tensors_on_the_wrong_device_are_refused(machine):
    log = machine("sm_90")
    k, x, y = stc.compile(SOURCE, "h100"), at(0x10000, 3, 1024), at(0x20000, 3, 1024)
    with pytest.raises(ValueError, match="is for sm_90a, not for its tensors' kind of GPU"):
        k(OnGpu(x, ROCM), 2, out=OnGpu(y, ROCM))
    with pytest.raises(ValueError, match="'y' is not on the device"):
        k(x, 2, out=OnGpu(y, CUDA))
    assert stand_ins.calls(log) == []


class Memory:
    """Of a stand-in for CUDA that executes its launches."""

    def __init__(self):
        self.cuda, self.addresses, context = ctypes.CDLL("libcuda.so.1"), [], ctypes.c_void_p()
        self.cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        self.cuda.cuCtxSetCurrent(context)

    def upload(self, data):
        address, size = ctypes.c_uint64(), ctypes.c_size_t(len(data))
        self.cuda.cuMemAlloc_v2(ctypes.byref(address), size)
        self.cuda.cuMemcpyHtoD_v2(address, data, size)
        self.addresses.append(address)
        return address.value

    def download(self, address, size):
        data = ctypes.create_string_buffer(size)
        self.cuda.cuMemcpyDtoH_v2(data, ctypes.c_uint64(address), ctypes.c_size_t(size))
        return data.raw


@pytest.fixture
def memory(machine, monkeypatch):
    machine("sm_90")
    monkeypatch.setenv("STAND_IN_EXECUTE", "1")
    yield (own := Memory())
    for address in own.addresses:
        own.cuda.cuMemFree_v2(address)


def test_a_product_gets_its_tensor_maps(memory):
    source = (
        "kernel k(a: i8[M, 400], b: i8[96, 400]) -> (c: i32[M, 96]) { return a @ transpose(b) }"
    )
    k, random = stc.compile(source, "sm_90a"), np.random.default_rng(0)
    assert b"tensor_map" in k._compiled.manifest
    # The second call has other addresses, and finds its launch prepared.
    for _ in range(2):
        a, b = (random.integers(-9, 9, (n, 400), np.int8) for n in (70, 96))
        sides = (OnGpu(at(memory.upload(x.tobytes()), *x.shape, dtype="i1"), CUDA) for x in (a, b))
        c = memory.upload(bytes(70 * 96 * 4))
        k(*sides, out=OnGpu(at(c, 70, 96, dtype="i4"), CUDA))
        assert memory.download(c, 70 * 96 * 4) == (a.astype(np.int32) @ b.T).tobytes()


def test_the_first_releases_code_launches_by_its_manifest(memory):
    folder = command.ROOT / "test" / "released"
    given, results = (tensors.load(folder / f"{x}.safetensors") for x in ("inputs", "results"))
    on_gpu = {}
    for name, stored in (results | given).items():
        data = stored.data if name in given else bytes(len(stored.data))
        dtype = {"BF16": torch.bfloat16, "F32": torch.float32, "I32": torch.int32}.get(stored.dtype)
        flat = torch.from_numpy(at(memory.upload(data), len(data), dtype="u1"))
        on_gpu[name] = flat.view(dtype or torch.uint8).view(*stored.shape[:-1], -1)
    out = (on_gpu["q.elements"], on_gpu["q.scales"]), on_gpu["total"], on_gpu["best"]
    step = stand_ins.on_cpu_memory(stc.load(folder / "step.ptx"))
    step(**{name: on_gpu[name] for name in given}, scale=3, out=out)
    for name, stored in results.items():
        assert memory.download(on_gpu[name].data_ptr(), len(stored.data)) == stored.data, name


def test_code_for_another_chip_is_refused(machine):
    machine("gfx942")
    with pytest.raises(stc.Error, match="cannot run on .*; compile with --target=gfx942"):
        _runtime.load(stc.compile(SOURCE, "gfx950")._compiled, 0)


def test_an_object_loads_by_its_manifest(tmp_path):
    command.stc("-", "--target=sm_90", "-o", tmp_path / "k.ptx", source=SOURCE)
    for name in ("k.ptx", "k.ptx.json"):
        k = stc.load(tmp_path / name)
        assert (repr(k), k._compiled.code) == (
            "<stc.Kernel k(x, a)>",
            (tmp_path / "k.ptx").read_bytes(),
        )
    with pytest.raises(ValueError, match="runs only on a GPU"):
        k(np.ones((1, 1024), "f4"), 1)
    (tmp_path / "k.ptx.json").write_text('{"format": 1}')
    with pytest.raises(stc.Error, match="bad manifest"):
        stc.load(tmp_path / "k.ptx")


@pytest.mark.parametrize("target", ["gfx942", "sm_90"])
def test_code_never_launches_by_another_manifest(machine, tmp_path, target):
    log = machine(target)
    for name, flags in (("a", []), ("b", ["-DM=4"])):
        command.stc("-", f"--target={target}", "-o", tmp_path / name, *flags, source=SOURCE)
    own = (tmp_path / "b.json").read_text()
    # The first release wrote no stamp.
    for manifest in ((tmp_path / "a.json").read_text(), re.sub(r"\$\w{8}", "", own)):
        (tmp_path / "b.json").write_text(manifest)
        with pytest.raises(stc.Error, match="come from different compilations"):
            stc.load(tmp_path / "b")
        # As any launcher would, this only asks the driver for each symbol.
        with pytest.raises(stc.Error, match="named symbol not found"):
            _runtime.load(Compiled(manifest.encode(), (tmp_path / "b").read_bytes()), 0)
    assert "launch" not in " ".join(stand_ins.calls(log))
    command.stc("-", "--emit=interface", "-o", tmp_path / "b.json", source=SOURCE)
    with pytest.raises(stc.Error, match="come from different compilations"):
        stc.load(tmp_path / "b")


def test_symbols_with_no_stamp_still_load(machine, tmp_path):
    log = machine("sm_90")
    command.stc("-", "--target=sm_90", "-o", tmp_path / "k", source=SOURCE)
    for path in (tmp_path / "k", tmp_path / "k.json"):
        path.write_text(re.sub(r"k\$\w{8}", "k", path.read_text()))
    launcher_of(stc.load(tmp_path / "k")._compiled)(
        [at(0x10000, 3, 1024), 0], [at(0x20000, 3, 1024)]
    )
    assert stand_ins.calls(log)[1].startswith("launch k grid")


def test_a_manifest_of_another_format_is_refused_by_name(tmp_path):
    command.stc("-", "--target=sm_90", "-o", tmp_path / "k", source=SOURCE)
    manifest = json.dumps(json.loads((tmp_path / "k.json").read_text()) | {"format": 3})
    (tmp_path / "k.json").write_text(manifest)
    with pytest.raises(stc.Error, match="has format 3, and this stc reads formats 1 and 2"):
        stc.load(tmp_path / "k")
    with pytest.raises(stc.Error, match="has format 3, and this stc reads formats 1 and 2"):
        _runtime.load(Compiled(manifest.encode(), b""), 0)


OTHER_ABI = """int __tvm_ffi_abi(void* self, void* arguments, int count, long* result) {
  result[0] = 1;
  result[1] = 99;
  return 0;
}"""


@pytest.mark.parametrize(("text", "abi"), [(OTHER_ABI, 99), ("int x;", 0)])
def test_a_library_of_another_abi_is_refused_by_name(tmp_path, monkeypatch, text, abi):
    (tmp_path / "other.c").write_text(text)
    command.tool("cc", "-shared", "-fPIC", tmp_path / "other.c", "-o", tmp_path / "other.so")
    monkeypatch.setattr(_runtime, "LIBRARY", tmp_path / "other.so")
    with pytest.raises(stc.Error, match=f"other.so' has ABI {abi}, and this package needs ABI 2"):
        _runtime.library.__wrapped__()


def test_a_manifests_expression_is_only_arithmetic():
    assert Expression("-(if // 4) % 3 + min(M, 2)")({"if": 9, "M": 5}) == 3
    with pytest.raises(stc.Error, match="not an expression"):
        Expression("M.real")


@pytest.mark.parametrize(
    ("parameter", "layout", "expected"),
    [
        ("x: f32[2, 8]", ("float32", (2, 8), (8, 1)), {}),
        ("x: f32[1, 8]", ("float32", (1, 8), (99, 1)), {}),
        ("x: f32[2, 8]", ("float32", (2, 8), (16, 1)), None),
        ("strided x: f32[2, 8]", ("float32", (2, 8), (16, 1)), {"x_stride0": 16}),
        ("strided x: f32[1, 8]", ("float32", (1, 8), (99, 1)), {"x_stride0": 8}),
        ("strided x: f32[2, 8]", ("float32", (2, 8), (0, 1)), {"x_stride0": 0}),
        ("strided x: f32[2, 8]", ("float32", (2, 8), (1, 2)), None),
        ("strided x: u4[2, 8]", ("uint8", (2, 4), (6, 1)), {"x_stride0": 12}),
        ("strided x: u4[2, 32]", ("uint8", (2, 2, 8), (24, 8, 1)), {"x_stride0": 48}),
        ("strided x: u4[2, 32]", ("uint8", (2, 2, 8), (24, 12, 1)), None),
        ("strided x: u4[2, 8]", ("uint8", (8,), (1,)), {"x_stride0": 8}),
        ("strided x: u4[2, 8]", ("uint8", (8,), (2,)), None),
        ("strided x: f6e2m3fn[2, 8]", ("uint8", (2, 6), (7, 1)), None),
    ],
)
def test_strides_are_in_elements_or_refused(parameter, layout, expected):
    source = f"kernel k({parameter}) -> (y: i32) {{ return 0 }}"
    manifest = command.stc("-", "--emit=interface", "-o-", source=source).stdout
    buffer = Signature(manifest.encode(), None).buffers[0]
    if expected is None:
        with pytest.raises(ValueError, match="which the kernel cannot use"):
            strides_of(buffer, Layout(*layout), {})
    else:
        assert strides_of(buffer, Layout(*layout), {}) == expected


@pytest.mark.filterwarnings("ignore:.*batching rule")
@pytest.mark.parametrize(
    ("transform", "launches"), [(torch.vmap, 3), (torch.func.functionalize, 1)]
)
def test_a_transformed_tensor_leaves_the_hot_path(transform, launches, machine):
    calls = machine("sm_90")
    source = "kernel k(x: f32[3, 8]) -> (y: f32[3, 8]) { return x * 2 }"
    k, x = stand_ins.on_cpu_memory(stc.compile(source, "sm_90")), torch.ones(3, 8)
    k(x)
    calls.write_text("")
    given = x.repeat(3, 1, 1) if transform is torch.vmap else x
    assert transform(k)(given).shape == given.shape
    assert calls.read_text().count("grid") == launches
