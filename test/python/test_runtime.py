"""The Python package's way to a GPU, short of PyTorch, on the stand-ins for the drivers."""

import numpy as np
import pytest
import stc
from stc import _runtime
from stc._binding import Layout, strides_of
from stc._signature import Element, Expression, Signature
from support import command, stand_ins

SOURCE = "kernel k(x: f32[M, 1024], a: bf16) -> (y: f32[M, 1024]) { return x * a }"


@pytest.mark.parametrize(("chip", "target"), [("gfx942", "gfx942"), ("sm_90", "sm_90a")])
def test_it_loads_once_and_launches_on_the_stream(machine, monkeypatch, chip, target):
    log = machine(chip)
    monkeypatch.setenv("STAND_IN_ARGUMENTS", "8 2 8 8")
    assert _runtime.current_target(chip.startswith("gfx")) == target
    compiled = stc.compile(SOURCE, target)._compiled
    half = _runtime.code_of(Element("bf16"), 0.5)
    for _ in range(2):
        _runtime.launch(_runtime.load(compiled, 0), 0, [3, half, 0x100, 0x200], 7)
    load, first, second = stand_ins.calls(log)
    assert (load, first) == ("load", second)
    assert first.endswith("stream 7 0x100 0x3f00 0x200 0x3")
    with pytest.raises(stc.Error, match="'y' needs an address aligned to 16 bytes, not 0x204"):
        _runtime.launch(_runtime.load(compiled, 0), 0, [3, half, 0x100, 0x204], 7)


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
