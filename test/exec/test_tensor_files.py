"""`stc run`: tensor files as users save them, and as they get broken."""

import io
import json
import struct

import numpy as np
import pytest
from support import tensors
from support.arrays import (
    NUMPY_TYPES,
    all_stored,
    assert_same_bits,
    from_codes,
    from_stored,
    to_stored,
)
from support.command import stc
from support.formats import BITS

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def copy(declared):
    return f"kernel copy(x: {declared}) -> (y: {declared}) {{ return x }}\n"


def npy(array, **options):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, **options)
    return stream.getvalue()


def safetensors(header, body=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + body


def entry(dtype="F32", shape=(2,), offsets=(0, 8)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


@pytest.fixture
def run(tmp_path):
    """Runs a source in an empty folder. Gives the results, or with a status the message."""

    def execute(source, *inputs, flags=(), status=0):
        (tmp_path / "out").unlink(missing_ok=True)
        options = [f"--input={text}" for text in inputs]
        done = stc(
            "run", "-", *options, "-o", "out", *flags, source=source, cwd=tmp_path, status=status
        )
        execute.notes = done.stderr
        if status:
            assert not (tmp_path / "out").exists()
            return done.stderr
        return tensors.load(tmp_path / "out")

    return execute


@pytest.fixture
def save(tmp_path):
    def write(name, **arrays):
        tensors.save(tmp_path / name, all_stored(arrays))

    return write


@pytest.mark.parametrize("kind", BITS)
def test_every_type_keeps_its_bits(kind, run, save, tmp_path):
    codes = np.random.default_rng(0).integers(
        0, 2 if kind == "bool" else 2 ** min(BITS[kind], 63), 24
    )
    x = from_codes(kind, codes).reshape(3, 8)
    save("x.safetensors", x=x)
    (tmp_path / "x.npy").write_bytes(npy(x))
    for file in ("x.safetensors", "x=x.npy"):
        assert run(copy(f"{kind}[M, 8]"), file) == {"y": to_stored(x)}
        assert run.notes == ""
    stc("run", "-", "--input=x.npy", "-o", "y.npy", source=copy(f"{kind}[M, 8]"), cwd=tmp_path)
    assert_same_bits(np.load(tmp_path / "y.npy").view(x.dtype), x)


@pytest.mark.parametrize(
    "data",
    [
        npy(np.asfortranarray(X)),
        npy(X.astype(">f4")),
        npy(np.asfortranarray(X.astype(">f8"))),
        npy(X, version=(2, 0)),
        npy(X, version=(3, 0)),
        npy(X).replace(b"(2, 3, 4), }   ", b"(2L, 3L, 4L), }"),
        npy(X) + npy(X),
    ],
    ids=["fortran", "big-endian", "all three", "version 2", "version 3", "python 2", "appended"],
)
def test_npy_variants(data, run, tmp_path):
    (tmp_path / "x.npy").write_bytes(data)
    assert run(copy("f32[A, B, C]"), "x=x.npy") == {"y": to_stored(X)}


def test_f64_is_rounded_once_with_a_note(run, save):
    save("x", x=np.array([1 + 2**-8 + 2**-40]))
    assert from_stored(run(copy("bf16[1]"), "x")["y"])[0] == 1 + 2**-7
    assert run.notes == "stc: note: 'x' from 'x' is F64, and was cast to bf16\n"


def test_integers_are_taken_where_they_fit(run, save):
    save("x", x=np.array([-8, 7, 1]))
    assert run(copy("i4[N]"), "x")["y"].data == b"\x78\x01"


def test_any_nonzero_bool_is_true(run, tmp_path):
    (tmp_path / "x").write_bytes(safetensors({"x": entry("BOOL", [3], [0, 3])}, b"\0\2\xff"))
    assert run(copy("bool[3]"), "x")["y"].data == b"\0\1\1"


@pytest.mark.parametrize("shape", [(3, 2, 16), (3, 32), (96,)])
def test_u8_is_the_raw_bits_of_a_block_type(shape, run, save):
    blocks, scales = np.arange(96, dtype=np.uint8).reshape(shape), np.full((3, 2), 127, np.uint8)
    save("model", **{"w_blocks": blocks, "w_scales": scales})
    results = run(copy("mxfp4[M, 64]"), "x.elements=model:w_blocks", "x.scales=model:w_scales")
    assert results["y.elements"] == tensors.Stored("F4", [3, 64], blocks.tobytes())
    assert results["y.scales"] == tensors.Stored("F8_E8M0", [3, 2], scales.tobytes())


@pytest.mark.parametrize(("kind", "per_byte"), [("f8e4m3fn", 1), ("f4e2m1fn", 2)])
def test_raw_bits_with_a_batch_axis_are_not_taken_for_longer_rows(kind, per_byte, run, save):
    save("in", x=np.zeros((2, 3, 32), np.uint8))
    for columns in ("K", 32 * per_byte):
        assert "must keep the leading axes" in run(copy(f"{kind}[M, {columns}]"), "in", status=1)


@pytest.mark.parametrize(
    ("declared", "good", "bad"),
    [
        ("f8e4m3fn[2, 3]", [(2, 3), (6,)], [(3, 2), (6, 1), (1, 6), (2, 3, 1)]),
        ("f8e8m0fnu[2, 3, 4]", [(2, 3, 4), (24,)], [(3, 2, 4), (6, 4), (2, 12)]),
        ("f4e2m1fn[2, 64]", [(2, 32), (2, 2, 16), (2, 4, 8)], [(32, 2), (1, 64), (2, 8, 4)]),
        ("i4[4, 8]", [(4, 4), (16,)], [(2, 8), (8, 2)]),
        ("f6e2m3fn[2, 32]", [(2, 24), (2, 1, 24), (2, 2, 12)], [(24, 2), (2, 8, 3)]),
        ("f4e2m1fn[2, 3]", [(3,)], [(3, 1), (1, 3)]),
        ("f6e3m2fn[2, 1]", [(2,)], [(2, 1)]),
    ],
)
def test_raw_bits_have_the_shapes_of_checkpoints_and_no_other(declared, good, bad, run, save):
    data = np.arange(np.prod(good[0]), dtype=np.uint8)
    for shape in good:
        save("in", x=data.reshape(shape))
        assert run(copy(declared), "in")["y"].data == data.tobytes()
    for shape in bad:
        save("in", x=data.reshape(shape))
        error = run(copy(declared), "in", status=1)
        assert f"expected {declared}, found U8{list(shape)}; raw bits must be [" in error


@pytest.mark.parametrize("kind", ["f8e4m3fn", "f8e5m2fnuz", "f8e8m0fnu", "fp8", "f4e2m1fn", "u4"])
def test_npy_of_e5m2_is_no_other_type(kind, run, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(2, NUMPY_TYPES["f8e5m2"]))
    assert "how ml_dtypes saves f8e5m2" in run(copy(f"{kind}[2]"), "x.npy", status=1)


@pytest.mark.parametrize("flags", [[], ["--target=gfx942"], ["--target=sm_90"]])
@pytest.mark.parametrize("kind", ["f8e4m3fn", "f8e4m3fnuz"])
@pytest.mark.parametrize("is_raw", [False, True])
def test_bytes_for_fp8_must_be_given_their_type(flags, kind, is_raw, run, tmp_path):
    x = np.array([1, -3, 0.5], NUMPY_TYPES[kind])
    np.save(tmp_path / "x.npy", x.view("u1") if is_raw else x)
    for declared in ("fp8", "T"):
        source = f"const T = fp8\nkernel k(x: {declared}[N]) -> (y: f32[N]) {{ return f32(x) }}"
        error = run(source, "x.npy", flags=flags, status=1)
        assert "does not say which 8-bit float" in error and "--input x:f8e4m3fn=" in error
        assert from_stored(run(source, f"x:{kind}=x.npy", flags=flags)["y"]).tolist() == x.tolist()
    source = f"kernel k(x: {kind}[N]) -> (y: f32[N], q: fp8[N]) {{ return f32(x), fp8(x) }}"
    assert from_stored(run(source, "x.npy", flags=flags)["y"]).tolist() == x.tolist()


def test_the_alias_is_known_through_defines_and_ir(run, tmp_path):
    x = np.array([1, -3, 0.5], NUMPY_TYPES["f8e4m3fn"])
    np.save(tmp_path / "x.npy", x)
    source = (
        "const T = f8e4m3fn\nkernel k(x: T[N]) -> (y: f32[N], q: fp8[N]) { return f32(x), fp8(x) }"
    )
    flags = ["--target=gfx942"]
    assert from_stored(run(source, "x.npy", flags=flags)["y"]).tolist() == x.tolist()
    assert "does not say which" in run(source, "x.npy", flags=[*flags, "-DT=fp8"], status=1)
    stored = stc("opt", "-", *flags, "-DT=fp8", source=source).stdout
    assert "does not say which" in run(stored, "x.npy", status=1)
    assert from_stored(run(stored, "x:f8e4m3fn=x.npy")["y"]).tolist() == x.tolist()


def test_a_stated_type_must_agree_with_the_file(run, save):
    save("in", x=np.ones(2, NUMPY_TYPES["f8e5m2"]))
    assert "says f8e4m3fn, and the file holds F8_E5M2[2]" in run(
        copy("fp8[2]"), "x:f8e4m3fn=in", status=1
    )
    assert "needs a float of 8 bits" in run(copy("fp8[2]"), "x:fp8=in", status=2)
    assert from_stored(run(copy("fp8[2]"), "x:f8e5m2=in")["y"]).tolist() == [1, 1]


def test_a_key_names_both_parts_of_a_block_type(run, save):
    save("model", **{"a:b.elements": np.ones(16, np.uint8), "a:b.scales": np.ones(1, np.uint8)})
    assert run(copy("mxfp4[K]"), "x=model:a:b")["y.elements"].shape == [32]


def test_a_name_beats_a_bare_file_and_paths_may_look_like_options(run, save):
    save("lr=1:a", x=X, unused=X)
    save("other", w=X + 1)
    assert run(copy("f32[2, 3, 4]"), "lr=1:a") == {"y": to_stored(X)}
    assert run(copy("f32[2, 3, 4]"), "x=lr=1:a:x") == {"y": to_stored(X)}
    assert run(copy("f32[2, 3, 4]"), "x=other", "lr=1:a") == {"y": to_stored(X + 1)}


def test_only_the_needed_tensors_are_read(run, tmp_path):
    huge = 1 << 37
    header = {
        "__metadata__": {"a": "b"},
        "x": entry(),
        "rest": entry("C64", [huge // 8], [8, 8 + huge]),
    }
    with (tmp_path / "model").open("wb") as file:
        file.truncate(file.write(safetensors(header, X.tobytes()[:8])) + huge)
    assert run(copy("f32[2]"), "model")["y"].data == X.tobytes()[:8]
    (tmp_path / "model").unlink()


def test_results_are_printed_without_an_output(tmp_path):
    source = """kernel k(a: f32, n: i64, on: bool)
        -> (x: bf16[2, 2], m: i64, b: bool, long: i32[2000]) {
      return bf16(a * [[1.0, -0.0], [inf, nan]]), n, on, iota(2000)
    }"""
    inputs = ["--input=a=1.5", "--input=n=9007199254740993", "--input=on=true"]
    assert stc("run", "-", *inputs, source=source).stdout == (
        "x: bf16[2, 2] =\n[[1.5, -0],\n [inf, nan]]\nm: i64 = 9007199254740993\nb: bool = true\n"
        "long: i32[2000] = [0, 1, 2, ..., 1997, 1998, 1999]\n"
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "it is empty"),
        (b"abc", "too short"),
        (b"1.0, 2.0, 3.0\n", "neither a safetensors nor a .npy file"),
        (b"PK\3\4\x14\0\0\0\0\0", "zip archive"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (struct.pack("<Q", 100_000_001) + b"{", "limit of 100 MB"),
        (struct.pack("<Q", 50) + b"{}", "truncated"),
        (safetensors(b'{"x": '), "not valid JSON"),
        (safetensors(b'{"\xff": 1}'), "not valid JSON"),
        (safetensors([]), "not a JSON object"),
        (safetensors(b'{"x":' + b"[" * 100000), "nested too deeply"),
        (safetensors({"x": 1}), "tensor 'x': it has no 'dtype'"),
        (safetensors({"x": entry(shape=[-2])}, bytes(8)), "'shape' must be a list of integers"),
        (safetensors({"x": entry(shape=[2.0])}, bytes(8)), "'shape' must be a list of integers"),
        (safetensors({"x": entry(shape=[0, 2**62, 2**62])}, bytes(8)), "more than 2^56 elements"),
        (safetensors({"x": entry(offsets=[8, 0])}, bytes(8)), "a start and an end"),
        (safetensors({"x": entry(offsets=[0, 2**64 - 1])}), "'data_offsets' must be a list"),
        (safetensors({"x": entry()}, bytes(7)), "truncated: it has 7 bytes of data, and needs 8"),
        (safetensors({"x": entry(shape=[3])}, bytes(8)), "F32[3] takes 12 bytes"),
        (safetensors({"x": entry(), "y": entry()}, bytes(8)), "tensor 'y' overlaps another"),
        (safetensors({"x": entry()}, bytes(9)), "belong to no tensor"),
        (safetensors({"x": entry(), "X": entry()}, bytes(8)).replace(b'"X"', b'"x"'), "twice"),
        (safetensors({"x": entry("C64", [2])}, bytes(8)), "found C64[2]; stc cannot read that"),
        (npy(X)[:9], "truncated"),
        (npy(X)[:-1], "truncated: it has 95 of its data's 96 bytes"),
        (npy(X).replace(b"NUMPY\1", b"NUMPY\7"), "unknown version 7"),
        (npy(X).replace(b"(2, 3, 4)", b"(2,-3, 4)"), "no valid 'shape'"),
        (npy(X).replace(b"4), }" + b" " * 24, b"9" * 25 + b"), }"), "more than 2^56 elements"),
        (npy(np.zeros(2, [("a", "f4")])), "structured array"),
        (npy(np.array([{}, {}])), "found |O[2]; stc cannot read that type"),
        (npy(np.zeros(2, np.int32)), "expected f32[2], found int32[2]"),
        (npy(np.zeros(3, np.float32)), "expected f32[2], found float32[3]"),
        (npy(np.zeros(2, NUMPY_TYPES["bf16"])), "that is how ml_dtypes saves bf16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(data, message, run, tmp_path):
    (tmp_path / "bad").write_bytes(data)
    error = run(copy("f32[2]"), "x=bad", status=1)
    assert message in error
    assert "'bad'" in error


@pytest.mark.parametrize(
    ("parameters", "inputs", "message"),
    [
        ("x: f32[2, 3, 4]", [], "no input for 'x'"),
        ("x: f32[2, 3, 4]", ["x=nowhere"], "cannot read 'nowhere': No such file"),
        ("x: f32[2, 3, 4]", ["x=."], "Is a directory"),
        ("x: f32[2, 3, 4]", ["x=in:byte"], "has no tensor 'byte'"),
        ("x: f32[2, 3, 4]", ["x=1"], "expected f32[2, 3, 4], found the number 1"),
        ("x: f32[M, 3, 4]", ["in", "M=2"], "'M' is a size"),
        ("weight: f32", ["wieght=2"], "did you mean 'weight'?"),
        ("x: f32[M, M, 4]", ["in"], "with M = 2: expected f32[2, 2, 4], found F32[2, 3, 4]"),
        ("x: f32[2, 2 * D, 4]", ["in"], "found F32[2, 3, 4]"),
        ("x: f32[M, 4]", ["in"], "expected f32[M, 4], found F32[2, 3, 4]"),
        ("x: i32[2, 3, 4]", ["in"], "expected i32[2, 3, 4], found F32[2, 3, 4]"),
        ("x: u32[N]", ["x=in:signed"], "element 1 is -1, which does not fit"),
        ("x: f4e2m1fn[16]", ["x=in:bytes"], "as raw bits it needs 8 bytes, and has 16"),
        ("x: f4e2m1fn[M, N, K]", ["x=in:bytes"], "give them with -D"),
        ("n: u8", ["n=256"], "does not fit"),
        ("n: i32", ["n=1.5"], "is not an integer"),
    ],
)
def test_inputs_that_do_not_match(parameters, inputs, message, run, save):
    save("in", x=X, signed=np.array([1, -1]), bytes=np.zeros(16, np.uint8))
    assert message in run(f"kernel k({parameters}) -> (y: i32) {{ return 1 }}", *inputs, status=1)


def test_a_broken_requirement_names_the_sizes(run, save):
    save("in", x=np.zeros(40, np.float32))
    error = run("kernel k(x: f32[K]) -> (q: mxfp4[K]) { return mxfp4(x) }", "in", status=1)
    assert "but K = 40" in error


def test_several_kernels_need_a_choice(run):
    source = "kernel a() -> (y: i32) { return 1 }\nkernel b() -> (y: i32) { return 2 }"
    assert "--kernel: a, b" in run(source, status=2)
    assert "there is no kernel 'c'" in run(source, flags=["--kernel=c"], status=1)
    assert from_stored(run(source, flags=["--kernel=b"])["y"]) == 2
