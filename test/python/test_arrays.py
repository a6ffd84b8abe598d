"""The Python package on NumPy arrays."""

import pickle
import shutil

import ml_dtypes
import numpy as np
import pytest
import stc
from support.arrays import NUMPY_TYPES, assert_same_bits
from support.command import ROOT
from support.formats import BITS

BF16 = ml_dtypes.bfloat16
SCALE = "kernel scale(x: bf16[M, 2 * D], w: bf16[D], a: f32) -> (y: bf16[M, D]) {\n"
SCALE += "  return bf16(f32(x[:, ::2]) * w * a)\n}"
X, W = np.arange(24).reshape(3, 8).astype(BF16), np.arange(4).astype(BF16)


@pytest.mark.parametrize(
    "options", [{}, {"target": "sm_90", "device": "sim"}, {"target": "gfx942", "device": "sim"}]
)
def test_a_call_gives_the_result(options):
    scale = stc.compile(SCALE, **options)
    expected = (X[:, ::2].astype("f4") * W.astype("f4") * 0.5).astype(BF16)
    assert_same_bits(scale(X, W, 0.5), expected)
    assert_same_bits(scale(np.asfortranarray(X), a=np.float32(0.5), w=W), expected)
    assert scale(X[:0], W, 1).shape == (0, 4)


def test_a_kernel_can_be_sent_to_another_process():
    scale = stc.compile(SCALE, "sm_90")
    assert_same_bits(pickle.loads(pickle.dumps(scale))(X, W, 2), scale(X, W, 2))


def test_every_type_keeps_its_bits():
    kinds = [kind for kind in NUMPY_TYPES if kind not in ("f64", "u64")]
    parameters, results = (", ".join(f"{s}{k}: {k}[M, 3]" for k in kinds) for s in "xy")
    source = f"kernel k({parameters}) -> ({results}) {{ return x{', x'.join(kinds)} }}"
    arrays = [
        (np.arange(15).reshape(5, 3) % (2 if kind == "bool" else 1 << min(BITS[kind], 8)))
        .astype(f"u{NUMPY_TYPES[kind].itemsize}")
        .view(NUMPY_TYPES[kind])
        for kind in kinds
    ]
    for got, expected in zip(stc.compile(source)(*arrays), arrays, strict=True):
        assert_same_bits(got, expected)


@pytest.mark.parametrize(("target", "kind"), [("gfx942", "f8e4m3fnuz"), ("sm_90", "f8e4m3fn")])
def test_fp8_takes_the_targets_own_type(target, kind):
    k = stc.compile("kernel k(x: fp8[N]) -> (y: f32[N]) { return f32(x) }", target)
    assert k(np.array([1, -3], NUMPY_TYPES[kind])).tolist() == [1, -3]


def test_bytes_of_rows_that_end_inside_a_byte_must_be_flat():
    k = stc.compile("kernel k(x: f4e2m1fn[2, 3]) -> (y: f32[2, 3]) { return f32(x) }")
    assert k(np.full(3, 0x22, np.uint8)).tolist() == [[1] * 3] * 2
    with pytest.raises(ValueError, match=r"found uint8\[3, 1\]"):
        k(np.zeros((3, 1), np.uint8))


@pytest.mark.parametrize("shape", [(2, 16), (2, 1, 16), (32,)])
def test_packed_bytes_may_have_the_shapes_that_checkpoints_give_them(shape):
    dequantize = stc.compile(ROOT / "examples/mxfp4_dequantize.st", defines={"N": 32})
    y = dequantize((np.full(shape, 0xF2, np.uint8), np.array([[127], [128]], np.uint8)))
    assert y.tolist() == [[1, -6] * 16, [2, -12] * 16]


@pytest.mark.parametrize(
    ("kind", "shape", "columns"),
    [
        ("f4e2m1fn", (2, 3, 16), 96),
        ("f4e2m1fn", (2, 3, 8), 48),
        ("f6e2m3fn", (2, 3, 24), 96),
        ("f8e4m3fn", (2, 96), 96),
        ("f8e4m3fn", (2, 3, 32), None),
        ("f8e4m3fn", (2, 3, 16), None),
        ("f4e2m1fn", (2, 3, 32), None),
        ("f6e2m3fn", (2, 3, 16), None),
        ("f4e2m1fn", (2, 3, 1, 16), None),
        ("f4e2m1fn", (), None),
    ],
)
def test_bytes_have_an_extra_axis_only_for_the_blocks_of_a_narrow_type(kind, shape, columns):
    k = stc.compile(f"kernel k(x: {kind}[M, K]) -> (y: f32[M, K]) {{ return f32(x) }}")
    if columns:
        assert k(np.zeros(shape, np.uint8)).shape == (2, columns)
    else:
        with pytest.raises(ValueError, match=rf"'x': expected {kind}\[M, K\], found uint8"):
            k(np.zeros(shape, np.uint8))


def test_a_block_scaled_result_is_an_argument_again():
    examples, options = ROOT / "examples", {"defines": {"N": 32}}
    x = np.tile(np.array([0.5, -1, 3, 6], BF16), (2, 8))
    blocks = stc.compile(str(examples / "mxfp4_quantize.st"), **options)(x)
    assert blocks.scales.astype("f4").tolist() == [[1], [1]]
    assert_same_bits(stc.compile(examples / "mxfp4_dequantize.st", **options)(blocks), x)


def test_inout_arrays_change_in_place():
    k = stc.compile("kernel k(inout x: i32[N], inout p: u4[N], n: i8) { x = x + n; p = u4(x) }")
    whole, packed = np.arange(6, dtype="i4"), np.zeros(2, np.uint8)
    assert k(whole[::2], packed, -1) is None
    assert (whole.tolist(), packed.tolist()) == ([-1, 1, 1, 3, 3, 5], [0x1F, 0x03])
    whole.flags.writeable = False
    with pytest.raises(ValueError, match="'x' is inout, but the array is read-only"):
        k(whole[::2], packed, 1)


def test_names_may_be_pythons_own():
    k = stc.compile(
        "kernel class(self: f32[len, sizes], flag: bool) -> (n: f32) {"
        " return where(flag, sum(self), 0) }"
    )
    assert k(self=np.ones((2, 3), "f4"), flag=True).tolist() == 6


def test_options_reach_the_compiler():
    source = "const C = 1\nkernel a() -> (y: i32) { return C }\n"
    source += "kernel b(x: bf16[1]) -> (y: bf16[1]) { return x + 0.001 - x }"
    assert stc.compile(source, kernel="a", defines={"C": 5})() == 5
    one = np.ones(1, BF16)
    assert stc.compile(source, kernel="b", numerics="strict")(one) == 0
    assert stc.compile(source, kernel="b")(one) > 0
    with pytest.raises(stc.Error, match="several kernels; pass kernel= with one of: a, b"):
        stc.compile(source)
    with pytest.raises(ValueError, match="did you mean 'gfx942'"):
        stc.compile(source, "gfx492")
    with pytest.raises(ValueError, match="numerics"):
        stc.compile(source, numerics="fast")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((X, W), TypeError, r"scale takes \(x, w, a\), not 2 by position"),
        ((X.astype("f4"), W, 1), TypeError, r"'x': expected bfloat16, found float32\[3, 8\]"),
        (
            (X, W[:3], 1),
            ValueError,
            r"'w': expected bf16\[D\] where M = 3, D = 4, found bfloat16\[3\]",
        ),
        ((X[:, :7], W, 1), ValueError, r"'x': expected bf16\[M, D \* 2\]"),
        ((X[0], W, 1), ValueError, r"'x': expected .* found bfloat16\[8\]"),
        ((X, W, 10**400), ValueError, "'a': the number does not fit f32"),
        ((X, [1, 2], 1), TypeError, "'w': expected an array or a tensor, found list"),
        ((X, W, "1"), TypeError, "'a': expected a number, found str"),
    ],
)
def test_a_wrong_argument_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        stc.compile(SCALE)(*arguments)


def test_integers_must_fit_and_requirements_hold():
    k = stc.compile(
        "kernel k(x: u8[N], n: u8) -> (y: u8[N // 2, 2]) { return reshape(x + n, [-1, 2]) }"
    )
    with pytest.raises(ValueError, match="'n': 256 does not fit u8"):
        k(np.zeros(2, "u1"), 256)
    with pytest.raises(TypeError, match="'n': expected an integer, found float"):
        k(np.zeros(2, "u1"), 1.5)
    with pytest.raises(ValueError, match="requires N % 2 == 0 where N = 3"):
        k(np.zeros(3, "u1"), 1)


def test_a_compile_error_carries_the_diagnostic(tmp_path):
    path = tmp_path / "wrong.st"
    path.write_text("kernel k(x: f32[N]) -> (y: f32[N]) {\n  return sqr(x)\n}\n")
    with pytest.raises(stc.CompileError) as raised:
        stc.compile(path)
    assert (raised.value.line, raised.value.column) == (2, 10)
    assert raised.value.diagnostic.startswith(f"{path}:2:10: error: ")
    assert "  return sqr(x)\n         ^~~\nfix: did you mean 'sqrt'?" in str(raised.value)


@pytest.mark.parametrize("name", ["d{1}/a.st", "kernels/norm", "my {1}/norm", "my own/a.st"])
def test_a_string_may_be_any_path(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text(SCALE)
    assert stc.compile(name).name == "scale"


def test_a_missing_file_is_not_taken_for_a_program():
    for name in ("d{1}/a.st", "kernels/norm", "my own/a.st"):
        with pytest.raises(FileNotFoundError):
            stc.compile(name)
    assert stc.compile(f"{SCALE} # from a.st").name == "scale"


def test_only_a_load_needs_the_sources_folder(tmp_path):
    folder = tmp_path / "gone"
    folder.mkdir()
    np.save(folder / "w.npy", np.ones(1, "f4"))
    (folder / "scale.st").write_text(SCALE)
    (folder / "loads.st").write_text('kernel k() -> (y: f32[1]) { return load("w.npy", "w") }')
    scale, loads = stc.compile(folder / "scale.st"), stc.compile(folder / "loads.st")
    shutil.rmtree(folder)
    assert scale(X, W, 1).shape == (3, 4)
    assert scale._program.compile("sm_90").code
    with pytest.raises(stc.Error, match="w.npy"):
        loads()


def test_a_warning_points_at_the_caller():
    source = "kernel k(x: f32[N]) -> (y: f32[N]) {\n"
    source += "  for i in 0..100 { x = x / sum(x) + cumsum(x) }\n  return x\n}"
    for _ in ("compiled", "cached"):
        with pytest.warns(UserWarning) as caught:
            stc.compile(source, "sm_90")
        assert [warning.filename for warning in caught] == [__file__]


def test_the_version_is_the_projects():
    assert f"project(stc VERSION {stc.__version__} " in (ROOT / "CMakeLists.txt").read_text()
    assert not hasattr(stc, "__versions__")


def test_a_choice_reaches_the_compiler():
    source = "kernel k(a: f16[16, 32], b: f16[32, 16]) -> (y: f32[16, 16]) { return a @ b }"
    a, b = np.full((16, 32), 2**-20, np.float16), np.full((32, 16), 1024, np.float16)
    for subnormals, expected in (("keep", 2**-5), ("flush", 0)):
        kernel = stc.compile(source, "gfx90a", device="sim", choose={"subnormals": subnormals})
        assert (kernel(a, b) == expected).all()
